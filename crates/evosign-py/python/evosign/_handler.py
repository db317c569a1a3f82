"""A logging handler whose file is sealed as it grows."""

import logging
import logging.handlers
import os
import threading
import time
import weakref
from contextlib import suppress
from functools import partial

from ._errors import BusyError, Error, InputError
from ._log import Sealed, Sealer
from ._native import SigningKey, seconds
from ._types import FilePath, Span, Text


class Handler(logging.handlers.WatchedFileHandler):
    """Appends records to a plain-text log, and seals them from a thread of its own.

    Trouble with the seals loses no record: it is reported on stderr, and tried again.
    """

    def __init__(
        self,
        filename: FilePath,
        key: FilePath,
        seals: FilePath,
        *,
        create: bool = False,
        interval: Span = 1,
        heartbeat: Span = 300,
        next_within: Span = "1d",
        passphrase: Text | None = None,
        wrap_file: FilePath | None = None,
    ) -> None:
        self._interval, self._heartbeat = seconds(interval), seconds(heartbeat)
        self._last_promise = seconds(next_within)
        if not (self._interval and self._heartbeat):
            raise InputError("the interval and the heartbeat cannot be zero")
        filename, key, seals = map(os.path.abspath, (filename, key, seals))
        wrap_file = wrap_file and os.path.abspath(wrap_file)
        if create and not os.path.lexists(key):
            SigningKey.create(key, passphrase=passphrase, wrap_file=wrap_file).close()
        self._open_sealer = partial(
            Sealer, key, seals, filename, passphrase=passphrase, wrap_file=wrap_file
        )
        self._sealing = threading.RLock()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._sealer: Sealer | None = None
        self._sealed_version: tuple[int, int, int] | None = None
        self._sealed_at = 0.0
        self._trouble = ""
        with _all_lock:
            _all.add(self)
        try:
            self._held()
            super().__init__(filename, encoding="utf-8", errors="backslashreplace")
            # Before any record, so that only lines that were already there count as sealed late.
            self.seal()
        except BaseException:
            self._stop.set()
            self._release()
            raise
        self._start()

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        self._start()

    def seal(self) -> Sealed:
        """Seals the records so far, without waiting for the interval."""
        with self._sealing:
            if self._stop.is_set():
                raise ValueError("the handler is closed")
            version = self._version()
            sealed = self._held().seal()
            if not sealed.failed:
                self._sealed_version, self._sealed_at = version, time.monotonic()
            return sealed

    def close(self) -> None:
        """Makes a last seal. `logging` calls this when the program ends."""
        super().close()
        with self._sealing:
            if self._stop.is_set():
                return
            self._stop.set()
            self._release()
            if self._thread is None:
                return
            try:
                with suppress(BusyError), self._open_sealer(next_within=self._last_promise) as last:
                    _check(last.seal())
            except (Error, OSError):
                self._report()

    def _start(self) -> None:
        """A forked child has no thread until its first record."""
        if self._thread is None and not self._stop.is_set():
            self._thread = threading.Thread(target=self._follow, name="evosign", daemon=True)
            self._thread.start()

    def _follow(self) -> None:
        while not self._stop.wait(min(self._interval, self._heartbeat)):
            with self._sealing:
                is_due = time.monotonic() - self._sealed_at >= self._heartbeat
                if self._stop.is_set() or not is_due and self._version() == self._sealed_version:
                    continue
                try:
                    # After a fork, whichever process has the key seals the lines of both.
                    with suppress(BusyError):
                        _check(self.seal())
                    self._trouble = ""
                except (Error, OSError) as error:
                    if str(error) != self._trouble:
                        self._trouble = str(error)
                        self._report()

    def _held(self) -> Sealer:
        with self._sealing:
            if self._sealer is None:
                slack = min(max(self._heartbeat / 10, 3), 60)
                promise = self._heartbeat + min(self._interval, self._heartbeat) + slack
                self._sealer = self._open_sealer(next_within=promise)
            return self._sealer

    def _release(self) -> None:
        if self._sealer is not None:
            self._sealer.close()
        self._sealer = None

    def _version(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            about = os.stat(self.baseFilename)
            return about.st_ino, about.st_size, about.st_mtime_ns
        return None

    def _report(self) -> None:
        self.handleError(logging.makeLogRecord({"msg": f"cannot seal {self.baseFilename}"}))


def _check(sealed: Sealed) -> None:
    for path, reason in sealed.failed:
        raise Error(f"{path}: {reason}")


_all: "weakref.WeakSet[Handler]" = weakref.WeakSet()
_all_lock = threading.Lock()
_paused: list[Handler] = []


def _before_fork() -> None:
    """A child's copy of a key would never evolve, so no key is in memory during a fork."""
    _all_lock.acquire()
    _paused.extend(_all)
    for handler in _paused:
        handler._sealing.acquire()
        handler._release()


def _after_fork(*, is_child: bool) -> None:
    while _paused:
        handler = _paused.pop()
        if is_child:
            was_closed = handler._stop.is_set()
            handler._thread, handler._stop = None, threading.Event()
            if was_closed:
                handler._stop.set()
        handler._sealing.release()
    _all_lock.release()


os.register_at_fork(
    before=_before_fork,
    after_in_parent=partial(_after_fork, is_child=False),
    after_in_child=partial(_after_fork, is_child=True),
)
