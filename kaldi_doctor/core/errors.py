"""The one exception that callers need to catch."""


class DoctorError(Exception):
    """The command could not run. The message names the input and the cause; the exit code is 2."""
