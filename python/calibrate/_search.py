"""Ask and tell."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._call import Call
from ._card import Card, optional_card
from ._errors import Error, warn
from ._fitting import finish
from ._job import in_seconds, status_of
from ._options import FitOptions, Names, PathLike, RunningOptions, count, listed, path_of
from ._stored import StoredRuns
from ._tables import Table, TableLike, aligned, is_column, is_path, of_cells, table_of

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_WITH_FILES: weakref.WeakSet[Search] = weakref.WeakSet()


def _close_files() -> None:
    """A forked worker that kept a file of runs would keep its lock too, even after its parent was killed."""
    for search in list(_WITH_FILES):
        search._native.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_files)


class Search:
    """Chooses which candidates to measure, as `calibrate measure` does, for a caller that makes the runs.

        search = calibrate.Search(candidates, goal="best")
        for _ in range(10):
            batch = search.ask(8)
            search.tell(batch, simulate(batch))
        search.best

    `goal` is "card" for the best constants, or "best" for each group's fastest alternative. `start_from` is another
    chip's card. `runs` is a table of runs so far, or a CSV file, which it goes on from, appends to and holds locked
    until it is closed. The other options are those of `fit`. With no `model`, it goes by the candidates' columns, and
    `measured` names the times, `time` by default. Any thread may call it.

    With `for_`, it chooses the runs that settle those coefficients or hardware figures.
    """

    def __init__(
        self,
        candidates: TableLike,
        *,
        goal: Literal["card", "best"] = "card",
        for_: Names | None = None,
        precision: float | None = None,
        start_from: Card | PathLike | None = None,
        runs: TableLike | None = None,
        **options: Unpack[FitOptions],
    ) -> None:
        self._running = {name: options.get(name) for name in RunningOptions.__annotations__}
        path = path_of("runs", runs) if is_path(runs) else None
        with Call("Search", options, FitOptions) as call:
            self._reading, start = call.reading(), optional_card("start_from", start_from)
            rows = call.rows("candidates", candidates, copy=True)
            self._native = _native.Search(rows, self._reading, start, (goal, listed(for_), precision), path, call)
            # The caller may go on to change its own table.
            given = call.tables.get("candidates")
            self._candidates = of_cells("candidates", self._native.candidates()) if given is None else given.copy()
            self._results = self._native.result_columns()
        self._stored = StoredRuns(self._native, self._candidates)
        self._last_batch: list[int] = []
        self._at_close: tuple[Any, Any, int] | None = None
        if path is not None:
            _WITH_FILES.add(self)
        elif runs is not None:
            self.tell(runs)

    def _call(self) -> Call:
        call = Call("", self._running)
        call.tables["candidates"] = self._candidates
        return call

    def ask(self, n: int = 1) -> Any:
        """Up to `n` candidates to measure, in their own kind of table. It is empty when none is left.

        They are under way until they are told or withdrawn. Later choices allow for that, and never repeat them.
        """
        with self._call() as call:
            rows, notes = self._native.ask(count("n", n, 0), call)
        self._last_batch = rows or self._last_batch
        for note in notes:
            warn(note)
        return self._candidates.take(rows)

    def ask_again(self) -> Any:
        """The candidates to measure again before `best` is trusted: each group's best, and any that failed once.

        Tell their runs, and ask again until it is empty. A simulator that repeats itself exactly needs only one or two.
        """
        with self._call():
            rows = self._native.ask_again()
        self._last_batch = rows or self._last_batch
        return self._candidates.take(rows)

    def tell(self, runs: TableLike, times: Any = ...) -> None:
        """Stores runs, in any order and however late: all of them, or none if one is at fault.

        - `tell(table)`, with the candidates' columns and the times. The rows need not have been asked for.
        - `tell(batch, times)`, with a time for each row. One row may be a dict, with one time.
        - `tell(times)`, if the last batch is all that is under way.

        A run has failed if its time is None, NaN, infinite, not positive, a word such as "OOM", or an exception. In
        `times`, a dict gives a run's results by column. A pandas Series is matched to a DataFrame's rows by its index.
        An exception that tells of a lost worker or a cancelled job stores nothing, and `ask` gives that row again.
        """
        with self._call() as call:
            if times is ... and _are_times(runs, self._candidates):
                runs, times = self._only_batch(), runs
            if is_path(runs) and times is ...:
                return self._native.tell_table(call.rows("runs", runs))
            table = call.tables["runs"] = table_of("runs", runs)
            if times is not ...:
                table = table.with_columns(self._result_columns(times, table))
            if len(table):
                self._native.tell_table(table.native(copy=False))

    def _only_batch(self) -> Any:
        if sorted(self._native.pending()) != sorted(self._last_batch):
            remedy = "Say which candidates they are of, with `tell(batch, times)`."
            raise Error("these are times alone, and what is under way is not one whole batch", remedy)
        return self._candidates.take(self._last_batch)

    def _result_columns(self, times: Any, batch: Table) -> dict[str, Any]:
        rows = len(batch)
        if isinstance(times, Mapping):
            table = table_of("times", {name: aligned(one, batch.index, "times", name) for name, one in times.items()})
        else:
            times = list(times) if isinstance(times, Iterator) else aligned(times, batch.index, "times")
            cells = list(times.to_pylist() if hasattr(times, "to_pylist") else times) if is_column(times) else [times]
            cells = [status_of(cell) if isinstance(cell, BaseException) else in_seconds(cell) for cell in cells]
            table = table_of("times", [one if isinstance(one, Mapping) else {self._results[0]: one} for one in cells])
        if len(table) != rows:
            raise Error(
                f"`times` has {len(table)}, and the rows number {rows}", "Give one for each, with None for a failure."
            )
        return dict(zip(table.names, table.columns, strict=True))

    def withdraw(self, batch: TableLike | None = None) -> None:
        """Takes back candidates that will not be measured, or all that are under way. They may be chosen again."""
        with self._call() as call:
            if batch is None:
                self._native.withdraw(self._native.pending())
            elif is_path(batch) or len(table_of("batch", batch)):
                self._native.withdraw_table(call.rows("batch", batch))

    @property
    def pending(self) -> Any:
        """The candidates that are under way."""
        with self._call():
            return self._candidates.take(self._native.pending())

    @property
    def runs(self) -> Any:
        """Every run, in the order that it was told. A failed one has no time here."""
        return self._standings()[0]

    @property
    def best(self) -> Any:
        """Each group's fastest plan, by the median of its repeats."""
        return self._standings()[1]

    def _standings(self) -> tuple[Any, Any, int]:
        """The runs, each group's best, and how many failed."""
        with self._call():
            return self._at_close or self._stored.standings()

    def fit(self, *, name: str | None = None, fits: PathLike | None = None, reports: PathLike | None = None) -> Card:
        """The card of the runs so far, failed ones included, as `calibrate.fit` gives it."""
        with self._call() as call:
            if reports is not None:
                self._native.check_reports(path_of("reports", reports), name)
            return finish(self._native.fit(name, call), self._reading, call, fits, reports)

    def close(self) -> None:
        """Lets go of the file of runs. After this, only `runs` and `best` still answer."""
        try:
            with contextlib.suppress(Error):
                self._at_close = self._standings()
        finally:
            self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Search stays in its process. To go on in another, give a new one `runs=search.runs`")

    def __repr__(self) -> str:
        try:
            (_, runs, failed, _), pending = self._native.standings(), len(self._native.pending())
        except _native.Fault:
            return "<calibrate.Search, closed>"
        return (
            f"<calibrate.Search of {len(self._candidates)} candidates: {runs} runs, {failed} failed, {pending} pending>"
        )


def _are_times(told: Any, candidates: Table) -> bool:
    """Whether it holds results alone, and none of the candidates' columns."""
    first = told[0] if isinstance(told, list | tuple) and told else told
    if isinstance(first, Mapping):
        return not set(map(str, first)) & set(candidates.names)
    if isinstance(told, list | tuple):
        return bool(told)
    is_table = (
        hasattr(told, "columns") or hasattr(told, "schema") or getattr(getattr(told, "dtype", None), "names", None)
    )
    return not is_table and not is_path(told)
