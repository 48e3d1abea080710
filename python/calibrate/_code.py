"""The user's own cost model, as the native module calls it."""

import datetime
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _job, _native
from ._call import Call
from ._errors import Error
from ._options import MAX_JOBS, PathLike, count, timeout_of
from ._tables import Added, Table, TextColumns, is_path, typed

Predict: TypeAlias = Callable[[Any, dict[str, float]], Any] | Sequence[PathLike]


class Function:
    """Gives a function its rows in the caller's kind of table. Any thread may call it."""

    def __init__(self, predict: Callable[..., Any], like: Table, timeout: float | None) -> None:
        self._predict, self._like, self._timeout = predict, like, timeout
        self.raised: BaseException | None = None
        """The last exception that it raised, or the one that ended the fit."""

    def columns(self, cells: TextColumns) -> dict[str, Added]:
        return {name: typed(column) for name, column in cells}

    def times(self, columns: dict[str, Added], values: list[tuple[str, float]]) -> NDArray[np.float64] | str | None:
        """The times, or else why there are none. None ends the fit."""

        def call() -> NDArray[np.float64]:
            # The function may change its table.
            rows = self._like.like({name: Added(own.values.copy(), own.missing) for name, own in columns.items()})
            times = self._predict(rows, dict(values))
            if times is None:
                raise TypeError("it returned None")
            return np.array(times if hasattr(times, "__len__") else list(times), dtype=np.float64).ravel()

        try:
            times: NDArray[np.float64] = _job.within(self._timeout, call)
        except _job.OutOfTime:
            return "ran over `timeout=`"
        except BaseException as error:  # noqa: BLE001 - the fit raises it again, or backs away from these values.
            if isinstance(self.raised, Exception | None):
                self.raised = error
            return f"raised {type(error).__name__}: {error}" if isinstance(error, Exception) else None
        return times


def fit_code(
    predict: Predict,
    jobs: int | None,
    timeout: float | None,
    call: Call,
    runs: list[_native.Table | str],
    name: str | None,
    reading: _native.Reading,
    start: _native.Card | None,
) -> _native.Card:
    at_once, limit = 1 if jobs is None else count("jobs", jobs, 1, MAX_JOBS), timeout_of(timeout)
    if isinstance(predict, list | tuple) and predict and all(map(is_path, predict)):
        command = [os.fspath(word) for word in predict], None if limit is None else datetime.timedelta(seconds=limit)
        return _native.fit_code(runs, name, reading, start, command, at_once, call)
    if not callable(predict):
        remedy = 'Give a function of the rows and the values, or a command as a list: ["./cost", "{table}", "{rate}"].'
        raise Error(f"`predict=` is {predict!r}", remedy)
    function = Function(predict, next(iter(call.tables.values()), Table("runs", [], [])), limit)
    try:
        return _native.fit_code(runs, name, reading, start, function, at_once, call)
    except _native.Fault as fault:
        if not isinstance(function.raised, Exception | None):
            raise function.raised from None
        raise call.error(fault) from function.raised
