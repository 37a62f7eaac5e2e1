"""Failures that a user can act on. Any other exception is a bug and keeps its traceback."""

from pydantic import ValidationError


class SemfpError(Exception):
    """A job failed. The message says why, and what to try next."""


class InputError(SemfpError):
    """Something that the user supplied is wrong. Nothing was changed."""


class PassphraseError(InputError):
    """The vault needs a passphrase, or was given the wrong one."""


class SuspectError(SemfpError):
    """The suspect could not be queried. That is a failed audit, never a verdict."""


class VerificationError(SemfpError):
    """A report failed a step of verification, which the message names."""


def first_problem(error: ValidationError) -> str:
    """Name the first field that failed validation, without echoing its value."""
    if error.error_count() > 1000:  # Listing them would take far more memory than the input did.
        return f"it has {error.error_count():,} faults"
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    return f"{field}: {problem['msg']}" if field else problem["msg"]
