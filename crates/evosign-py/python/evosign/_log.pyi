from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeAlias, final

from ._native import _Keys
from ._types import FilePath, Span, Text, Time

__all__ = [
    "Alarm",
    "Finding",
    "ProvenFile",
    "ProvenLine",
    "Sealed",
    "Sealer",
    "Verdict",
    "prove",
    "verify",
    "verify_proof",
]

_Status: TypeAlias = Literal["valid", "incomplete", "invalid"]

@final
class Sealer:
    def __new__(
        cls,
        key: FilePath,
        seals: FilePath,
        logs: FilePath | Iterable[FilePath],
        *,
        passphrase: Text | None = None,
        wrap_file: FilePath | None = None,
        next_within: Span | None = None,
        continues: Text | None = None,
        include: str | Iterable[str] = ...,
        exclude: str | Iterable[str] = ...,
        allow_weak: bool = False,
        host: str | None = None,
        keep: dict[str, Span] | None = None,
        ephemeral: str | Iterable[str] = ...,
        interval: Span | None = None,
        heartbeat: Span | None = None,
    ) -> Sealer: ...
    def seal(self) -> Sealed: ...
    def tick(self) -> Sealed: ...
    def pause(self) -> float: ...
    def _seal_and_go_on(self) -> Sealed: ...
    def close(self) -> None: ...
    def __enter__(self) -> Sealer: ...
    def __exit__(self, *_exception: object) -> None: ...

@final
class Sealed:
    @property
    def checkpoint(self) -> str | None: ...
    @property
    def due(self) -> datetime | None: ...
    @property
    def lines(self) -> int: ...
    @property
    def skipped(self) -> list[tuple[Path, str]]: ...
    @property
    def failed(self) -> list[tuple[Path, str]]: ...
    @property
    def alarms(self) -> list[Alarm]: ...

@final
class Alarm:
    @property
    def kind(self) -> str: ...
    @property
    def file(self) -> Path | None: ...
    @property
    def message(self) -> str: ...
    @property
    def period(self) -> int: ...
    @property
    def time(self) -> datetime: ...

@final
class Verdict:
    @property
    def status(self) -> _Status: ...
    @property
    def fingerprint(self) -> str | None: ...
    @property
    def periods(self) -> tuple[int, int] | None: ...
    @property
    def due(self) -> datetime | None: ...
    @property
    def stolen_at(self) -> int | None: ...
    @property
    def assumes_sealer_ran(self) -> bool: ...
    @property
    def files(self) -> list[ProvenFile]: ...
    @property
    def findings(self) -> list[Finding]: ...
    @property
    def host(self) -> str | None: ...
    @property
    def ephemeral_deleted(self) -> int: ...
    def __bool__(self) -> bool: ...

@final
class ProvenFile:
    @property
    def file(self) -> Path: ...
    @property
    def sealed_as(self) -> Path: ...
    @property
    def sealed_lines(self) -> int: ...
    @property
    def proven(self) -> list[tuple[int, int]]: ...

@final
class Finding:
    @property
    def kind(self) -> str: ...
    @property
    def status(self) -> _Status: ...
    @property
    def file(self) -> Path | None: ...
    @property
    def lines(self) -> tuple[int, int] | None: ...
    @property
    def message(self) -> str: ...

@final
class ProvenLine:
    @property
    def text(self) -> bytes: ...
    @property
    def number(self) -> int: ...
    @property
    def path(self) -> Path: ...
    @property
    def period(self) -> int: ...
    @property
    def claimed_time(self) -> datetime: ...
    @property
    def sealed_late(self) -> bool: ...

def verify(
    keys: _Keys,
    seals: FilePath,
    logs: FilePath | Iterable[FilePath],
    *,
    checkpoints: Text | Iterable[Text] = ...,
    keep: dict[str, Span] | None = None,
    until: Time | None = None,
    stolen_at: int | Time | None = None,
    include: str | Iterable[str] = ...,
    exclude: str | Iterable[str] = ...,
    max_gap: Span | None = None,
    require: str | Iterable[str] = ...,
    fail_on: str | Iterable[str] = ...,
) -> Verdict: ...
def prove(seals: FilePath, log: FilePath, line: int) -> str: ...
def verify_proof(proof: Text, keys: _Keys) -> ProvenLine: ...
