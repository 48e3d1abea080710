"""One column of any library, as the arrays that the native module reads."""

import datetime
import decimal
import numbers
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import Error

Mask: TypeAlias = NDArray[np.bool_] | None
Level: TypeAlias = float | int | str
Floats: TypeAlias = tuple[NDArray[np.floating[Any]], Mask, bool]
Integers: TypeAlias = tuple[NDArray[np.int64], Mask]
Coded: TypeAlias = tuple[NDArray[np.int32], list[Level]]
Column: TypeAlias = Floats | Integers | Coded


def is_from(value: object, module: str, *classes: str) -> bool:
    """Whether it is an instance of a library's class. A library that is not imported has no instances."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, name) for name in classes))


def convert(values: Any, copy: bool) -> Column:
    """Unless `copy` is set, the result may share the caller's memory."""
    column: Any = _of_any(values)
    return (np.require(column[0].copy() if copy else column[0], requirements=["C", "A"]), *column[1:])


def _of_any(values: Any) -> Column:
    if is_from(values, "pandas", "Series", "Index", "Categorical"):
        return _of_pandas(values)
    if is_from(values, "polars", "Series"):
        return _of_polars(values)
    if is_from(values, "pyarrow", "Array", "ChunkedArray"):
        return _of_arrow(values)
    if isinstance(values, np.ma.MaskedArray):
        return _of_numpy(values.data, np.broadcast_to(values.mask, values.shape))
    return _of_numpy(np.asarray(values)) if hasattr(values, "__array__") else _of_objects(list(values))


def _of_numpy(values: NDArray[Any], missing: Mask = None, nan_is_missing: bool = True) -> Column:
    if values.ndim != 1:
        raise Error(f"it has {values.ndim} dimensions", "Give each column as a flat array.", kind="data")
    kind, missing = values.dtype.kind, None if missing is None else np.ascontiguousarray(missing)
    if kind == "f":
        return values.astype(np.float32 if values.itemsize <= 4 else np.float64, copy=False), missing, nan_is_missing
    if kind == "m":
        return _in_seconds(values), missing, True
    if kind == "i" or kind == "u" and values.max(initial=0) <= np.iinfo(np.int64).max:
        return values.astype(np.int64, copy=False), missing
    if kind == "b":
        codes, levels = values.astype(np.int32), [_level(False), _level(True)]
    else:
        codes, levels = _coded(list(values) if kind == "M" else values.tolist())
    return codes if missing is None else np.where(missing, np.int32(-1), codes), levels


def _in_seconds(durations: NDArray[Any]) -> NDArray[np.float64]:
    """NaT is NaN."""
    if np.datetime_data(durations.dtype)[0] in ("Y", "M", "generic") and not np.isnat(durations).all():
        raise Error(f"a `{durations.dtype}` is no fixed number of seconds", "Give it a unit such as ms.", kind="data")
    # NumPy cannot bring the finest units and the second to a common one, but it can the nanosecond.
    is_finest = np.datetime_data(durations.dtype)[0] in ("fs", "as")
    unit, per_second = (np.timedelta64(1, "ns"), 1e9) if is_finest else (np.timedelta64(1, "s"), 1.0)
    return np.asarray(durations / unit / per_second, dtype=np.float64)


def seconds_of(cell: object) -> float | None:
    """A duration of any library and resolution as its seconds; None for anything else."""
    if is_from(cell, "pandas", "Timedelta"):
        cell = getattr(cell, "asm8", cell)
    if isinstance(cell, np.timedelta64):
        return float(_in_seconds(np.asarray(cell)))
    return cell.total_seconds() if isinstance(cell, datetime.timedelta) else None


def _of_pandas(values: Any) -> Column:
    pandas = sys.modules["pandas"]
    series = values if isinstance(values, pandas.Series) else pandas.Series(values)
    dtype = series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        return series.cat.codes.to_numpy(np.int32), _levels(dtype.categories.to_numpy())
    if isinstance(dtype, np.dtype):
        return _of_numpy(series.to_numpy())
    if isinstance(dtype, pandas.StringDtype):
        codes, levels = series.factorize()
        return codes.astype(np.int32), levels.tolist()
    plain = getattr(dtype, "numpy_dtype", None)
    if plain is not None and plain.kind in "biuf":
        return _of_numpy(series.to_numpy(plain, na_value=plain.type(0)), series.isna().to_numpy())
    return _of_objects(series.tolist())


def _of_polars(series: Any) -> Column:
    polars = sys.modules["polars"]
    if series.dtype == polars.String:
        series = series.cast(polars.Categorical)
    if series.dtype == polars.Categorical:
        # Its codes may be shared with other columns, and so have gaps.
        present = series.unique().drop_nulls()
        names = dict(zip(present.to_physical(), present, strict=True))
        codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
        return codes, [names.get(code, "") for code in range(max(names, default=-1) + 1)]
    if series.dtype == polars.Enum:
        return series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy(), series.dtype.categories.to_list()
    if series.dtype == polars.Duration:
        return _of_numpy(series.to_numpy())
    is_number = series.dtype.is_float() or series.dtype.is_integer() and not str(series.dtype).endswith("128")
    if not is_number and series.dtype != polars.Boolean:
        return _of_objects(series.to_list())
    if not series.null_count():
        return _of_numpy(series.to_numpy(), None, False)
    return _of_numpy(series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy(), False)


def _of_arrow(values: Any) -> Column:
    arrow = sys.modules["pyarrow"]
    if isinstance(values, arrow.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    types, dtype = arrow.types, values.type
    if types.is_string(dtype) or types.is_large_string(dtype):
        values = values.dictionary_encode()
    if types.is_dictionary(values.type):
        codes = values.indices.cast(arrow.int32()).fill_null(-1)
        return codes.to_numpy(), _levels(values.dictionary.to_numpy(zero_copy_only=False))
    if types.is_duration(dtype):
        return _of_numpy(values.to_numpy(zero_copy_only=False))
    if not (types.is_floating(dtype) or types.is_integer(dtype) or types.is_boolean(dtype)):
        return _of_objects(values.to_pylist())
    if not values.null_count:
        return _of_numpy(values.to_numpy(zero_copy_only=False), None, False)
    filled = values.fill_null(arrow.scalar(0).cast(dtype))
    return _of_numpy(filled.to_numpy(zero_copy_only=False), values.is_null().to_numpy(zero_copy_only=False), False)


def _of_objects(cells: list[Any]) -> Column:
    types = set(map(type, cells))
    if types == {float} or types == {int}:
        return _of_numpy(np.array(cells, dtype=float if types == {float} else _integer_type(cells)))
    return _coded(cells)


def _integer_type(cells: list[int]) -> type:
    limits = np.iinfo(np.int64)
    return np.int64 if limits.min <= min(cells) and max(cells) <= limits.max else object


def _coded(cells: list[Any]) -> Coded:
    if not {str, type(None)}.issuperset(map(type, cells)):
        cells = [_level(cell) for cell in cells]
    codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells)), _levels(list(codes))


def _levels(cells: Sequence[Any] | NDArray[Any]) -> list[Level]:
    return [_level(cell) for cell in cells]


def _level(cell: Any) -> Level:
    """A cell as a number or text. Empty text is a missing value."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if (seconds := seconds_of(cell)) is not None:
        return _level(seconds)
    if isinstance(cell, numbers.Integral):
        return int(cell)
    if isinstance(cell, numbers.Real | decimal.Decimal):
        # As with whole arrays, a single is the shortest decimal that rounds to it.
        number = float(str(cell)) if isinstance(cell, np.float32) else float(cell)
        return "" if np.isnan(number) else number
    if isinstance(cell, np.ndarray) and cell.ndim == 0:
        return _level(cell[()])
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, list | tuple | set | frozenset | np.ndarray):
        words = [str(_level(word)) for word in np.ravel(cell)] if isinstance(cell, np.ndarray) else map(str, cell)
        return "|".join(sorted(words) if isinstance(cell, set | frozenset) else words) or "none"
    pandas = sys.modules.get("pandas")
    is_missing = cell is None or pandas is not None and (cell is pandas.NA or cell is pandas.NaT)
    return "" if is_missing else str(cell)
