"""Errors that the user can act on."""


class UserError(Exception):
    """Shown as its message alone, without a traceback. The message names the cause."""


class SourceError(UserError):
    """A download failed. The run records it and goes on with what is stored."""
