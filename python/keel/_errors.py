"""The errors of a job."""


class KeelError(Exception):
    """A job has failed. The message is the one that the `keel` command prints."""


class InputError(KeelError, ValueError):
    """The config, a file or a loss is wrong. The command exits with status 2 for this."""


class RunError(KeelError, RuntimeError):
    """The job failed for any other reason."""
