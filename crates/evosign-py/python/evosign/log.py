"""Seals for plain-text logs, which anyone with the public key can check after a break-in."""

from ._handler import Handler
from ._log import (
    Alarm,
    Finding,
    ProvenFile,
    ProvenLine,
    Sealed,
    Sealer,
    Verdict,
    prove,
    verify,
    verify_proof,
)

__all__ = [
    "Alarm",
    "Finding",
    "Handler",
    "ProvenFile",
    "ProvenLine",
    "Sealed",
    "Sealer",
    "Verdict",
    "prove",
    "verify",
    "verify_proof",
]
