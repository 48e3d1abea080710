"""The one error, and the one warning."""

import inspect
import warnings
from pathlib import Path

from ._wording import in_python


class Error(ValueError):
    """Bad input: what is wrong, where, and what to do about it."""

    message: str
    """What is wrong, without the place or the remedy."""
    remedy: str | None
    """What to do."""
    kind: str
    """Which input is to blame: `data`, `model`, `usage`, `card`, `limit`, `io`, or `internal` for a bug."""
    file: str | None
    """The file, table or argument at fault."""
    line: int | None
    """The line of a file, from 1."""
    row: int | None
    """The position of a table's row, from 0, as `iloc` takes it."""
    label: object
    """That row's label in a pandas index, if it is not its position."""
    column: str | None
    """The name of the column at fault."""

    def __init__(
        self,
        message: str,
        remedy: str | None = None,
        *,
        kind: str = "usage",
        file: str | None = None,
        line: int | None = None,
        row: int | None = None,
        label: object = None,
        column: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message, self.remedy, self.kind, self.file = message, remedy, kind, file
        self.line, self.row, self.label, self.column = line, row, label, column

    def __str__(self) -> str:
        label = "" if self.label is None else f" (index {self.label!r})"
        parts = [
            self.file,
            None if self.line is None else f"line {self.line}",
            None if self.row is None else f"row {self.row}{label}",
            None if self.column is None else f"column `{self.column}`",
        ]
        place = ", ".join(part for part in parts if part)
        return (f"{place}: " if place else "") + self.message + (f"\n  {self.remedy}" if self.remedy else "")


class CalibrateWarning(UserWarning):
    """A finding about the runs, a card or a prediction."""

    kind: str
    """The finding's kind, such as `outlier`, or else `note`."""

    def __init__(self, message: str, kind: str = "note") -> None:
        super().__init__(message)
        self.kind = kind


def warn(message: str, kind: str = "note") -> None:
    """Warns at the line that called into the package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame, level = frame.f_back, level + 1
    warnings.warn(CalibrateWarning(in_python(message), kind), stacklevel=level)
