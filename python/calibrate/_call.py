"""One call of the native module: its tables, options and progress, and its errors in Python's words."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import Error, warn
from ._options import check_names, is_argument, key_at, path_of, reading_of, threads_of
from ._progress import ProgressLine
from ._tables import Table, TableLike, is_path, several, table_of
from ._wording import in_python, of_argument

if TYPE_CHECKING:
    from typing_extensions import Self


class Call:
    """A context in which a native fault becomes an `Error`. The native module reads `threads` and `progress`."""

    def __init__(self, name: str = "", options: Mapping[str, Any] | None = None, known: type | None = None) -> None:
        self._options = options or {}
        self._takes_where = known is not None and "where" in known.__annotations__
        if known is not None:
            check_names(name, self._options, known.__annotations__)
        self.threads = threads_of(self._options)
        self._line = ProgressLine(self._options.get("progress"))
        self.progress = self._line.show if self._line.is_on else None
        self.tables: dict[str, Table] = {}

    def reading(self) -> _native.Reading:
        join, totals = self._options.get("join"), self._options.get("totals")
        joined = [] if join is None else join if several(join) else [join]
        sides = [self._side(f"join[{index}]" if index else "join", table) for index, table in enumerate(joined)]
        return reading_of(self._options, sides, None if totals is None else self._side("totals", totals))

    def _side(self, role: str, table: TableLike) -> _native.Table | str:
        return path_of(role, table) if is_path(table) else self.rows(role, table, copy=True)

    def rows(self, role: str, table: TableLike, *, copy: bool = False) -> _native.Table | str:
        """A table or a path, as the native module takes it. A table is kept in `tables`, under its role."""
        if is_path(table):
            path = path_of(role, table)
            for warning in self.reading().skipped(path) if os.path.isdir(path) else []:
                warn(warning)
            return path
        self.tables[role] = table_of(role, table)
        return self.tables[role].native(copy=copy)

    def runs(self, role: str, tables: TableLike, *, copy: bool = False) -> list[_native.Table | str]:
        """The same for an argument that may also be a list of them."""
        if not several(tables):
            return [self.rows(role, tables, copy=copy)]
        return [self.rows(f"{role}[{index}]", table, copy=copy) for index, table in enumerate(tables)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, raised: BaseException | None, traceback: TracebackType | None) -> None:
        self._line.clear()
        if isinstance(raised, _native.Fault):
            raise self.error(raised) from None

    def error(self, raised: _native.Fault) -> Error:
        fault = json.loads(raised.args[0])
        file, line, row = fault.get("file"), fault.get("line"), fault.get("row")
        message = re.sub(r"(`[\w\[\]]+=`), line (\d+), column \d+", self._keyed, in_python(fault["message"]))
        remedy = in_python(fault.get("remedy") or "")
        if is_argument(file):
            key = line and key_at(fault["file"], line, self._options)
            message, remedy, line = (f"at `{key}`: " if key else "") + of_argument(message), of_argument(remedy), None
        if not self._takes_where:
            remedy = remedy.replace("the row out with `where=`", "the row out of the table")
        table = self.tables.get(file or "")
        return Error(
            message,
            remedy or None,
            kind=fault["kind"],
            file=file,
            line=line,
            row=row,
            label=table.label(row) if table is not None and row is not None and row < len(table) else None,
            column=fault.get("column"),
        )

    def _keyed(self, place: re.Match[str]) -> str:
        key = key_at(place[1], int(place[2]), self._options)
        return f"`{key}` of {place[1]}" if key else place[1]


def warn_of(findings: str) -> None:
    """Gives a warning for each of the native module's findings."""
    for finding in json.loads(findings):
        warn(finding["message"], finding["kind"])
