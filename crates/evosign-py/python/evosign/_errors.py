"""The exceptions. A file that cannot be read or written raises OSError."""


class Error(Exception):
    """The base of evosign's exceptions."""


class VerificationError(Error):
    """A signature was checked, and refused."""


class BadSignatureError(VerificationError):
    """The data or the signature was changed, or the signature is malformed."""


class OtherKeyError(VerificationError):
    """The signature names a key that is not among the trusted ones."""


class StolenKeyError(VerificationError):
    """The signature is correct, but its period is that of the key's theft or a later one."""


class InputError(Error, ValueError):
    """A key, an expression or an option is malformed, weak or past a limit."""


class PeriodError(Error):
    """The period is erased, past the key's last, or a long jump away."""


class AccessError(Error):
    """The passphrase or the wrap file is missing or wrong."""


class BusyError(Error):
    """Another handle has the key file open."""
