from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TypeAlias, final

from _typeshed import SupportsRead

from ._types import Data, FilePath, Span, Text, Time

__all__ = [
    "PublicKey",
    "SigningKey",
    "Verified",
    "VerifiedFile",
    "__version__",
    "is_sealing",
    "read_public_keys",
    "run_command",
    "seconds",
    "verify_data",
    "verify_file",
    "verify_stream",
]
__version__: str

_Keys: TypeAlias = PublicKey | Iterable[PublicKey] | FilePath
_Stream: TypeAlias = SupportsRead[bytes] | Iterable[Data]

@final
class SigningKey:
    @staticmethod
    def generate(
        scheme: str | None = None,
        *,
        every: Span | None = None,
        start: Time | None = None,
        allow_weak: bool = False,
    ) -> SigningKey: ...
    @staticmethod
    def create(
        path: FilePath,
        scheme: str | None = None,
        *,
        every: Span | None = None,
        start: Time | None = None,
        passphrase: Text | None = None,
        wrap_file: FilePath | None = None,
        allow_weak: bool = False,
    ) -> SigningKey: ...
    @staticmethod
    def open(
        path: FilePath,
        *,
        passphrase: Text | None = None,
        wrap_file: FilePath | None = None,
        wait: bool = False,
        confirm_jump: bool = False,
        allow_weak: bool = False,
    ) -> SigningKey: ...
    @property
    def public_key(self) -> PublicKey: ...
    @property
    def period(self) -> int: ...
    def sign(self, message: Data) -> bytes: ...
    def sign_file(
        self,
        path: FilePath,
        *,
        output: FilePath | None = None,
        comment: str = "",
        hash: str | None = None,
        force: bool = False,
    ) -> Path: ...
    def sign_data(
        self, data: Data, *, name: str = "", comment: str = "", hash: str | None = None
    ) -> str: ...
    def sign_files(
        self,
        paths: FilePath | Iterable[FilePath],
        *,
        comment: str = "",
        hash: str | None = None,
        force: bool = False,
    ) -> list[Path]: ...
    def sign_stream(
        self, stream: _Stream, *, name: str = "", comment: str = "", hash: str | None = None
    ) -> str: ...
    def evolve(self, to: int | None = None) -> None: ...
    def close(self) -> None: ...
    def __enter__(self) -> SigningKey: ...
    def __exit__(self, *_exception: object) -> None: ...

@final
class PublicKey:
    def __new__(cls, text: Text) -> PublicKey: ...
    @staticmethod
    def read(path: FilePath) -> PublicKey: ...
    @property
    def fingerprint(self) -> str: ...
    @property
    def scheme(self) -> str: ...
    @property
    def periods(self) -> int: ...
    @property
    def name(self) -> str | None: ...
    @property
    def stolen_at(self) -> int | None: ...
    @property
    def retired_at(self) -> int | None: ...
    def start_of(self, period: int) -> datetime | None: ...
    def with_theft(self, stolen_at: int | Time) -> PublicKey: ...
    def verify(self, message: Data, signature: Data) -> Verified: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Verified:
    @property
    def period(self) -> int: ...

@final
class VerifiedFile:
    @property
    def period(self) -> int: ...
    @property
    def key(self) -> PublicKey: ...
    @property
    def name(self) -> str: ...
    @property
    def comment(self) -> str: ...
    @property
    def claimed_time(self) -> datetime: ...

def read_public_keys(path: FilePath) -> list[PublicKey]: ...
def verify_file(
    path: FilePath, keys: _Keys, *, signature: FilePath | None = None
) -> VerifiedFile: ...
def verify_data(data: Data, signature: Text, keys: _Keys) -> VerifiedFile: ...
def verify_stream(stream: _Stream, signature: Text, keys: _Keys) -> VerifiedFile: ...
def run_command(arguments: list[str]) -> int: ...
def seconds(span: Span) -> float: ...
def is_sealing(seals: str, log: str) -> bool: ...
