"""A logging handler whose file is sealed as it grows."""

import fcntl
import logging
import logging.handlers
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from ._errors import BusyError, Error, InputError
from ._log import Sealed, Sealer
from ._native import SigningKey, is_sealing, seconds
from ._types import FilePath, Span, Text

# The seconds to wait for a key that is busy with another file.
_PATIENCE = 3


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
        host: str | None = None,
        keep: dict[str, Span] | None = None,
        ephemeral: str | Iterable[str] = (),
    ) -> None:
        # How long the thread waits between attempts while no sealer is open to ask.
        self._first_pause = min(seconds(interval), seconds(heartbeat))
        if not self._first_pause:
            raise InputError("the interval and the heartbeat cannot be zero")
        next_within = seconds(next_within)
        ephemeral = [ephemeral] if isinstance(ephemeral, str) else list(ephemeral)
        filename, key, seals = map(os.path.abspath, (filename, key, seals))
        wrap_file = wrap_file and os.path.abspath(wrap_file)
        if create and not os.path.lexists(key):
            _create_key(key, passphrase, wrap_file)
        self._open_sealer = partial(
            Sealer,
            key,
            seals,
            filename,
            passphrase=passphrase,
            wrap_file=wrap_file,
            next_within=next_within,
            interval=interval,
            heartbeat=heartbeat,
            host=host,
            keep=keep,
            ephemeral=ephemeral,
        )
        self._sealing = threading.RLock()
        self._is_closed = False
        # Set this event to end the sealing thread. None if this process has no such thread.
        self._stop: threading.Event | None = None
        self._sealer: Sealer | None = None
        self._has_unsealed_records = False
        self._trouble = ""
        with _all_lock:
            _all.add(self)
        try:
            has_key = self._take_key_or_join(seals, filename)
            super().__init__(filename, encoding="utf-8", errors="backslashreplace")
            # Seal before the first record, so that only lines already there count as sealed late.
            if has_key:
                self.seal()
        except BaseException:
            self._is_closed = True
            self._release()
            raise
        self._start()

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        self._has_unsealed_records = True
        if self._stop is not None:
            return
        # No sealing thread runs: this is a forked child, or `dictConfig` closed a handler that is
        # still in use. Start one, or seal right away if the program is ending.
        with self._sealing:
            if not threading.main_thread().is_alive():
                self._seal_last()
                return
            if self._is_closed:
                self._is_closed = False
                _logging._handlerList.append(weakref.ref(self))
            self._start()

    def seal(self) -> Sealed:
        """Seals the records so far, without waiting for the interval."""
        with self._sealing:
            if self._is_closed:
                raise ValueError("the handler is closed")
            self._has_unsealed_records = False
            return self._tell_alarms(self._held()._seal_and_go_on())

    def close(self) -> None:
        """Makes a last seal. `logging` calls this when the program ends."""
        super().close()
        with self._sealing:
            self._is_closed, stop, self._stop = True, self._stop, None
            self._release()
            if stop is not None:
                stop.set()
                self._seal_last()

    def _take_key_or_join(self, seals: str, filename: str) -> bool:
        """Returns `False` if another process has the key and seals the same file, as a worker does."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                self._held()
                return True
            except BusyError:
                if is_sealing(seals, filename):
                    return False
                # The other process may be about to make its first seal.
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def _start(self) -> None:
        # A worker of `multiprocessing` ends without shutting `logging` down.
        # It has these modules already, and other programs need not load them.
        util = sys.modules.get("multiprocessing.util")
        if util and sys.modules["multiprocessing"].parent_process() is not None:
            util.Finalize(None, self.close, exitpriority=0)
        self._stop = threading.Event()
        threading.Thread(
            target=self._follow, args=[self._stop], name="evosign", daemon=True
        ).start()

    def _follow(self, stop: threading.Event) -> None:
        pause = self._first_pause
        while not stop.wait(pause):
            with self._sealing:
                if not stop.is_set():
                    self._attempt(lambda: self._tell_alarms(self._held().tick()))
                    pause = self._sealer.pause() if self._sealer else self._first_pause

    def _seal_last(self) -> None:
        self._attempt(lambda: self._tell_alarms(self._held().seal()))
        self._release()

    def _tell_alarms(self, sealed: Sealed) -> Sealed:
        for alarm in sealed.alarms:
            # `!a` escapes a name that a terminal would act on.
            _warn(f"ALARM in seal {alarm.period}: {str(alarm.file or '')!a}: {alarm.message!a}")
        return sealed

    def _attempt(self, seal: Callable[[], Sealed]) -> None:
        try:
            trouble = "; ".join(f"{path}: {reason}" for path, reason in seal().failed)
        except BusyError:
            # After a fork, whichever process has the key seals the lines of both.
            trouble = ""
        except (Error, OSError) as error:
            trouble = str(error)
        if trouble and trouble != self._trouble:
            _warn(f"cannot seal {self.baseFilename}: {trouble}")
        self._trouble = trouble

    def _held(self) -> Sealer:
        with self._sealing:
            if self._sealer is None:
                self._sealer = self._open_sealer()
            return self._sealer

    def _release(self) -> None:
        if self._sealer is not None:
            self._sealer.close()
        self._sealer = None


def _create_key(key: str, passphrase: Text | None, wrap_file: FilePath | None) -> None:
    """Workers that start together take turns, so that one makes the key and the others find it."""
    folder = os.open(os.path.dirname(key), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if not os.path.lexists(key):
            SigningKey.create(key, passphrase=passphrase, wrap_file=wrap_file).close()
    finally:
        os.close(folder)


def _warn(message: str) -> None:
    """Prints to stderr directly, since programs in production silence `handleError`."""
    with suppress(OSError, ValueError):
        print(f"evosign: {message}", file=sys.stderr)


# `logging`, untyped, for access to its private lock and list of handlers.
_logging: Any = logging
_all: "weakref.WeakSet[Handler]" = weakref.WeakSet()
_all_lock = threading.Lock()
_paused: list[Handler] = []


def _before_fork() -> None:
    """A child's copy of a key would never evolve, so no key is in memory during a fork."""
    # Take `logging`'s lock before ours: `dictConfig` holds it while it makes and closes handlers,
    # so the other order could deadlock.
    _logging._lock.acquire()
    _all_lock.acquire()
    _paused.extend(_all)
    for handler in _paused:
        handler._sealing.acquire()
        # Seal now, since the parent may exit right after the fork, as a daemon's does.
        if handler._stop is not None and handler._has_unsealed_records:
            handler._attempt(handler.seal)
        handler._release()


def _after_fork(*, is_child: bool) -> None:
    while _paused:
        handler = _paused.pop()
        if is_child:
            handler._stop = None
        handler._sealing.release()
    _all_lock.release()
    # In the child, `logging` has reset its lock already.
    if not is_child:
        _logging._lock.release()


os.register_at_fork(
    before=_before_fork,
    after_in_parent=partial(_after_fork, is_child=False),
    after_in_child=partial(_after_fork, is_child=True),
)
