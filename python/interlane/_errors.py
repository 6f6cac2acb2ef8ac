"""The exceptions beyond TypeError and ValueError."""


class FileError(OSError, ValueError):
    """A file is malformed, or cannot be read or written."""

    __module__ = "interlane"


class DeviceError(RuntimeError):
    """CUDA is missing, or one of its calls failed."""

    __module__ = "interlane"


class UnknownFieldError(KeyError, ValueError):
    """A KeyError for `records[name]`, and a ValueError for `fields=`."""

    __module__ = "interlane"

    def __str__(self) -> str:
        return str(self.args[0])
