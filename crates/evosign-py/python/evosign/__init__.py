"""Forward-secure signatures: what you signed stays valid after the key is stolen."""

# Loading this also makes the modules cardano, flow and rsa.
from ._native import (
    PublicKey,
    SigningKey,
    Verified,
    VerifiedFile,
    __version__,
    read_public_keys,
    verify_data,
    verify_file,
    verify_stream,
)

# isort: split
from . import cardano, flow, log, rsa
from ._errors import (
    AccessError,
    BadSignatureError,
    BusyError,
    Error,
    InputError,
    OtherKeyError,
    PeriodError,
    StolenKeyError,
    VerificationError,
)

__all__ = [
    "AccessError",
    "BadSignatureError",
    "BusyError",
    "Error",
    "InputError",
    "OtherKeyError",
    "PeriodError",
    "PublicKey",
    "SigningKey",
    "StolenKeyError",
    "VerificationError",
    "Verified",
    "VerifiedFile",
    "__version__",
    "cardano",
    "flow",
    "log",
    "read_public_keys",
    "rsa",
    "verify_data",
    "verify_file",
    "verify_stream",
]
