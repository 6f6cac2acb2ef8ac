"""The exceptions beyond TypeError and ValueError, and the warning."""

import sys
import warnings
from types import FrameType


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


class RangeError(ValueError, OverflowError):
    """A value does not fit the type that it is changed to. `record` is the first such row."""

    __module__ = "interlane"

    @property
    def record(self) -> int:
        return int(self.args[1])

    def _at(self, record: int) -> "RangeError":
        """The same for another row."""
        rest = str(self).removeprefix(f"record {self.record}")
        return RangeError(f"record {record}{rest}", record)

    def __str__(self) -> str:
        return str(self.args[0])


class DataWarning(UserWarning):
    """Something was left out, made up or rounded, or a file contradicts itself."""

    __module__ = "interlane"


def warn(message: str) -> None:
    """Issues a DataWarning that points at the first line outside the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level += 1
        frame = frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)
