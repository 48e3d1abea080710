"""Each kind of table: how to read its columns, and how to give results back in the same kind."""

import importlib.util
import os
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._columns import Column, convert, is_from
from ._errors import Error

TableLike: TypeAlias = Any
"""A pandas, polars or Arrow table, a dict of arrays, a structured array, a list of dicts, or a file's path."""
TextColumns: TypeAlias = list[tuple[str, list[str]]]
Rows: TypeAlias = Sequence[int] | NDArray[np.intp]

_KINDS = "Give a pandas, polars or Arrow table, a dict of arrays, a list of dicts, or a file's path."
# A leading zero marks a label, and 19 digits may not fit.
_INTEGER = re.compile(r"-?(0|[1-9]\d{0,17})")
_VERSION = re.compile(r"\d+\.[1-9]\d?0")
_NUMBER = re.compile(r"[-+]?(?!0\d)(\d{1,15}|(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?)")


class Added(NamedTuple):
    """A column of results. Text is an array of objects, as are a caller's own cells, such as tuples."""

    values: NDArray[Any]
    missing: NDArray[np.bool_]

    def plain(self) -> NDArray[Any]:
        """With NaN for a missing number, and None for missing text."""
        if not self.missing.any():
            return self.values
        return np.where(self.missing, np.array(np.nan if self.values.dtype.kind in "iuf" else None), self.values)

    def cells(self) -> list[Any]:
        return [None if lacks else cell for cell, lacks in zip(self.values.tolist(), self.missing, strict=True)]

    def is_text(self) -> bool:
        return self.values.dtype == object and all(isinstance(cell, str) for cell in self.values[~self.missing])


def typed(cells: list[str]) -> Added:
    """A column that was read from a file, as numbers or flags if it has nothing else."""
    missing, present = np.array([not cell for cell in cells], dtype=bool), set(cells) - {""}
    if present and {"true", "false"}.issuperset(map(str.lower, present)):
        return Added(np.array([cell.lower() == "true" for cell in cells]), missing)
    if all(map(_INTEGER.fullmatch, present)):
        return Added(np.array([int(cell or 0) for cell in cells], dtype=np.int64), missing)
    if all(map(_NUMBER.fullmatch, present)) and not _are_versions(present):
        return Added(np.array([float(cell or "nan") for cell in cells]), missing)
    return Added(np.array(cells, dtype=object), missing)


def _are_versions(numerals: Collection[str]) -> bool:
    """Whether some end in a zero that no format of numbers gave them, as 3.10 does beside 3.9."""
    lengths = {len(numeral.partition(".")[2]) for numeral in numerals}
    return len(lengths) > 1 and any(map(_VERSION.fullmatch, numerals))


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_column(value: object) -> bool:
    """Whether it holds a cell for each row, and is not itself a cell."""
    is_cell = isinstance(value, str | bytes | set | frozenset | Mapping) or getattr(value, "ndim", 1) == 0
    return hasattr(value, "__len__") and not is_cell


def several(value: object) -> bool:
    """Whether it is a list of tables, and not of rows. A run has a time, so a dict of nothing but columns is no row."""

    def is_table(item: Any) -> bool:
        if isinstance(item, Mapping):
            return bool(item) and all(map(is_column, item.values()))
        is_rows = isinstance(item, list) and bool(item) and isinstance(item[0], Mapping)
        has_columns = hasattr(item, "columns") or getattr(getattr(item, "dtype", None), "names", None)
        return is_path(item) or is_rows or bool(has_columns)

    return isinstance(value, list | tuple) and bool(value) and all(map(is_table, value))


class Table:
    """A dict of arrays, on which the other kinds build. `role` names it in errors."""

    def __init__(self, role: str, keys: Sequence[Any], columns: Sequence[Any]) -> None:
        self.role, self.keys, self.columns = role, list(keys), list(columns)
        self.index: Any = None
        self.names = [str(key).encode(errors="replace").decode() for key in keys]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def native(self, *, copy: bool, only: Collection[int] | None = None) -> _native.Table:
        """A table that outlives the call needs a `copy`. Columns that are not in `only` are left blank."""

        def column(index: int) -> Column | int:
            try:
                return convert(self.column(index), copy) if only is None or index in only else len(self)
            except Error as error:
                error.file, error.column = self.role, self.names[index]
                raise

        return _native.Table(self.role, [(name, column(index)) for index, name in enumerate(self.names)])

    def column(self, index: int) -> Any:
        return self.columns[index]

    def copy(self) -> "Table":
        return table_of(self.role, self.take(np.arange(len(self))))

    def with_columns(self, columns: Mapping[str, Any]) -> "Table":
        """Its columns and these, which replace any of their names."""
        own = {name: self.column(index) for index, name in enumerate(self.names)} | dict(columns)
        return Table(self.role, list(own), list(own.values()))

    def label(self, row: int) -> object:
        """A row's name, if it has one beside its position."""
        return None

    def row(self, row: int) -> dict[str, Any]:
        """One row, as Python's own values."""
        return {name: _cell(self.column(index), row) for index, name in enumerate(self.names)}

    def cells(self, column: int, rows: Sequence[int]) -> list[Any]:
        """Some of one column, likewise."""
        values = self.column(column)
        return [_cell(values, row) for row in rows]

    def take(self, rows: Rows, names: Sequence[str] | None = None, added: Mapping[str, Added] | None = None) -> Any:
        """Some rows in the caller's kind of table, with its columns under new `names`, and then the `added` ones."""
        keys = self.keys
        if names is not None:
            keys = [key if new == str(key).strip() else new for key, new in zip(keys, names, strict=True)]
        return self._take(np.asarray(rows, dtype=np.intp), keys, added or {})

    def like(self, columns: Mapping[str, Added]) -> Any:
        """Other columns in the caller's kind of table."""
        return {name: column.plain() for name, column in columns.items()}

    def _take(self, rows: NDArray[np.intp], keys: list[Any], added: Mapping[str, Added]) -> Any:
        return {key: _taken(column, rows) for key, column in zip(keys, self.columns, strict=True)} | self.like(added)


def _cell(column: Any, row: int) -> Any:
    cell = column.iloc[row] if is_from(column, "pandas", "Series") else column[row]
    # Its `item` is a count of ticks where a `timedelta` cannot hold it.
    if isinstance(cell, np.timedelta64):
        return cell
    if isinstance(cell, np.float32):
        return float(str(cell))
    if is_from(cell, "polars", "Series"):
        return cell.to_list()
    pandas = sys.modules.get("pandas")
    if cell is np.ma.masked or pandas is not None and cell is pandas.NA:
        return None
    return cell.item() if isinstance(cell, np.generic) else cell.as_py() if hasattr(cell, "as_py") else cell


def _taken(column: Any, rows: NDArray[np.intp]) -> Any:
    if is_from(column, "polars", "Series"):
        return column.gather(rows)
    if hasattr(column, "take"):
        return column.take(rows)
    return np.asarray(column)[rows] if hasattr(column, "__array__") else [column[row] for row in rows]


class _Records(Table):
    """A list of dicts."""

    def __init__(self, role: str, records: Sequence[Mapping[Any, Any]]) -> None:
        keys = list(dict.fromkeys(key for record in records for key in record))
        super().__init__(role, keys, [[record.get(key) for record in records] for key in keys])

    def like(self, columns: Mapping[str, Added]) -> Any:
        return _as_records({name: column.cells() for name, column in columns.items()})

    def _take(self, rows: NDArray[np.intp], keys: list[Any], added: Mapping[str, Added]) -> Any:
        own = {key: _taken(column, rows) for key, column in zip(keys, self.columns, strict=True)}
        return _as_records(own | {name: column.cells() for name, column in added.items()})


def _as_records(columns: Mapping[Any, Sequence[Any]]) -> list[dict[Any, Any]]:
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


class _Structured(Table):
    def like(self, columns: Mapping[str, Added]) -> Any:
        return self._joined({name: column.plain() for name, column in columns.items()})

    def _take(self, rows: NDArray[np.intp], keys: list[Any], added: Mapping[str, Added]) -> Any:
        own = {key: column[rows] for key, column in zip(keys, self.columns, strict=True)}
        return self._joined(own | {name: column.plain() for name, column in added.items()})

    @staticmethod
    def _joined(columns: Mapping[str, NDArray[Any]]) -> Any:
        return np.rec.fromarrays(list(columns.values()), dtype=[(name, one.dtype) for name, one in columns.items()])


class _Pandas(Table):
    """The named levels of its index count as columns."""

    def __init__(self, role: str, frame: Any) -> None:
        self.frame = frame.copy(deep=False)
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        super().__init__(role, [*frame.columns, *levels], [])
        self.index = frame.index

    def __len__(self) -> int:
        return len(self.frame)

    def column(self, index: int) -> Any:
        if index < self.frame.shape[1]:
            return self.frame.iloc[:, index]
        return self.frame.index.get_level_values(self.keys[index])

    def label(self, row: int) -> object:
        label = self.frame.index[row : row + 1].tolist()[0]
        return None if isinstance(label, int) and label == row else label

    def like(self, columns: Mapping[str, Added]) -> Any:
        return sys.modules["pandas"].DataFrame({name: self._array(column) for name, column in columns.items()})

    def _take(self, rows: NDArray[np.intp], keys: list[Any], added: Mapping[str, Added]) -> Any:
        frame = self.frame.take(rows).set_axis(keys[: self.frame.shape[1]], axis=1)
        return frame.assign(**{name: self._array(column) for name, column in added.items()})

    @staticmethod
    def _array(column: Added) -> Any:
        arrays = sys.modules["pandas"].arrays
        nullable = {"i": arrays.IntegerArray, "b": arrays.BooleanArray}.get(column.values.dtype.kind)
        return nullable(*column) if nullable and column.missing.any() else column.plain()


class _Polars(Table):
    def like(self, columns: Mapping[str, Added]) -> Any:
        return sys.modules["polars"].DataFrame([self._series(name, column) for name, column in columns.items()])

    def _take(self, rows: NDArray[np.intp], keys: list[Any], added: Mapping[str, Added]) -> Any:
        own = [column.gather(rows).alias(key) for key, column in zip(keys, self.columns, strict=True)]
        return sys.modules["polars"].DataFrame(own + [self._series(name, column) for name, column in added.items()])

    @staticmethod
    def _series(name: str, column: Added) -> Any:
        polars = sys.modules["polars"]
        if column.values.dtype == object:
            return polars.Series(name, column.cells(), dtype=polars.String if column.is_text() else None)
        return polars.Series(name, column.values).scatter(np.flatnonzero(column.missing), None)


class _Arrow(Table):
    def __init__(self, role: str, table: Any) -> None:
        super().__init__(role, table.schema.names, table.columns)
        self._make = type(table).from_arrays

    def like(self, columns: Mapping[str, Added]) -> Any:
        return self._make([self._array(column) for column in columns.values()], names=list(columns))

    def _take(self, rows: NDArray[np.intp], keys: list[Any], added: Mapping[str, Added]) -> Any:
        arrays = [column.take(rows) for column in self.columns] + [self._array(column) for column in added.values()]
        return self._make(arrays, names=[*keys, *added])

    @staticmethod
    def _array(column: Added) -> Any:
        arrow = sys.modules["pyarrow"]
        return arrow.array(column.values, arrow.string() if column.is_text() else None, column.missing)


def of_cells(role: str, cells: TextColumns) -> Table:
    """A file's table, as a dict of arrays."""
    return Table(role, [name for name, _ in cells], [typed(column).plain() for _, column in cells])


def _of_mapping(role: str, columns: Mapping[Any, Any]) -> Table:
    """A single value stands for a column of it."""
    lengths = {name: len(column) for name, column in columns.items() if is_column(column)}
    first, rows = next(iter(lengths.items()), (None, 1))
    for name, length in lengths.items():
        if length != rows:
            message = f"it has {length} rows, and `{first}` has {rows}"
            raise Error(message, "Give every column the same length.", kind="data", file=role, column=str(name))
    for name, column in columns.items():
        if isinstance(column, Mapping):
            remedy = 'Give each column as a list or an array, as `to_dict("list")` does.'
            raise Error("it is a dict", remedy, kind="data", file=role, column=str(name))

    index = next((column.index for column in columns.values() if is_from(column, "pandas", "Series")), None)

    def whole(name: Any, cells: Any) -> Any:
        if is_column(cells):
            return aligned(cells, index, role, str(name))
        return np.full(rows, cells) if isinstance(cells, int | float | np.generic | np.ndarray) else [cells] * rows

    return Table(role, list(columns), [whole(name, cells) for name, cells in columns.items()])


def aligned(column: Any, index: Any, role: str, name: str | None = None) -> Any:
    """A pandas Series in the order of the rows' `index`, as pandas would match them. Any other column goes by position."""
    if index is None or not is_from(column, "pandas", "Series") or column.index.equals(index):
        return column
    if len(column) == len(index) and index.is_unique and index.isin(column.index).all():
        return column.loc[index]
    remedy = "Give it the rows' index, or give its `.to_numpy()` to match them by position."
    raise Error("its index is not that of the rows", remedy, kind="data", file=role, column=name)


def table_of(role: str, table: TableLike) -> Table:
    if is_from(table, "pandas", "DataFrame"):
        return _Pandas(role, table)
    if is_from(table, "polars", "DataFrame"):
        return _Polars(role, table.columns, table.get_columns())
    if is_from(table, "polars", "LazyFrame"):
        raise Error("it is a LazyFrame", "Give its `.collect()`.", file=role)
    if is_from(table, "pyarrow", "Table", "RecordBatch"):
        return _Arrow(role, table)
    if isinstance(table, Mapping):
        return _of_mapping(role, table)
    if isinstance(table, np.ndarray) and table.dtype.names:
        return _Structured(role, table.dtype.names, [table[name] for name in table.dtype.names])
    if isinstance(table, list | tuple) and all(isinstance(record, Mapping) for record in table):
        return _Records(role, table)
    is_series = is_from(table, "pandas", "Series") or is_from(table, "polars", "Series")
    if hasattr(table, "__arrow_c_stream__") and not is_series and importlib.util.find_spec("pyarrow"):
        return _Arrow(role, importlib.import_module("pyarrow").table(table))
    may_be_row = is_from(table, "pandas", "Series") or hasattr(table, "_asdict")
    remedy = _KINDS + (" One row is a dict, as `to_dict()` or `_asdict()` gives it." if may_be_row else "")
    raise Error(f"this `{type(table).__name__}` is no table", remedy, file=role)
