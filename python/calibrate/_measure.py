"""Runs a function for the candidates that a search chooses."""

from __future__ import annotations

import dataclasses
import functools
import json
import statistics
import time
from typing import TYPE_CHECKING, Any, Literal

from . import _job
from ._call import Call
from ._card import Card
from ._errors import Error, warn
from ._fitting import GateFailed
from ._jobs import Jobs, Unusable, workers_of
from ._options import MAX_JOBS, FitOptions, Names, PathLike, check_names, count, path_of, timeout_of
from ._progress import ProgressLine
from ._record import Record, decode
from ._search import Search
from ._tables import TableLike

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Candidates are chosen before a worker is free only if choosing takes over this share of a run's time, since an early
# choice knows fewer results.
_IDLE_SHARE = 0.03
_MAX_LISTED = 16


@dataclasses.dataclass(frozen=True, repr=False)
class Constant(Record):
    """A coefficient or hardware figure that the runs were chosen for."""

    name: str
    """Its name."""
    value: float | None
    """Its value, if the runs give one."""
    precision: float | None
    """The fraction of that value which its 95% interval is within."""
    doubt: str | None
    """Why the runs do not determine it, if they do not."""


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Campaign:
    """What `measure` returns. Its tables are of the candidates' kind."""

    runs: Any
    """Every run, in the order that it was stored. A failed one has no time here."""
    best: Any
    """Each group's fastest plan, as its median run."""
    failed: int
    """How many runs failed."""
    unconfirmed: int
    """How many of the best no repeat has confirmed, since `n` left no room."""
    constants: list[Constant]
    """Those of `for_=`, as the runs leave them."""
    settled: bool | None
    """Whether they meet `precision=`; None without it."""
    _fitted: Card | Error

    @property
    def card(self) -> Card:
        """The card of the runs. If they could not be fitted, this raises the error that says why."""
        if isinstance(self._fitted, Error):
            raise self._fitted
        return self._fitted

    def __repr__(self) -> str:
        card = repr(self._fitted) if isinstance(self._fitted, Card) else f"no card: {self._fitted.message}"
        doubt = f", {self.unconfirmed} not confirmed by a repeat" if self.unconfirmed else ""
        return f"<calibrate.Campaign: {self.failed} failed; {card}; best{doubt}:\n{self.best!r}>"


def measure(
    simulate: _job.Simulator,
    candidates: TableLike,
    *,
    n: int,
    runs: PathLike | None = None,
    goal: Literal["card", "best"] = "card",
    for_: Names | None = None,
    precision: float | None = None,
    executor: Any = None,
    jobs: int | None = None,
    timeout: float | None = None,
    start_from: Card | PathLike | None = None,
    name: str | None = None,
    fits: PathLike | None = None,
    reports: PathLike | None = None,
    **options: Unpack[FitOptions],
) -> Campaign:
    """Chooses candidates, calls `simulate` for each, stores the runs and fits them.

    `simulate` takes one candidate as a dict, and returns its time, or a dict of results that holds it. If it raises,
    returns no positive time, or takes over `timeout` seconds, the run is stored as failed, and its like are avoided.

    It stops when there are `n` runs, with the failed ones and the repeats that confirm the best. Each time is appended
    to the CSV file `runs` as soon as it is back, so after any stop the same call goes on from there. With no file, a
    stop loses them. A job that is preempted is run again. With `precision=0.05` it stops sooner, once the intervals of
    the constants in `for_` are within 5% of their values.

    `executor` is any `concurrent.futures.Executor`, a `RayExecutor`, a Dask client or a submitit executor; with none,
    it runs here, one at a time. `jobs` is how many to keep running, by default as many as the executor has workers.
    The other options are those of `Search` and `fit`.

    A failure's traceback goes to a log beside `runs`. It raises if the first several runs all fail, if plans that ran
    before now fail, or if no job gets through, as with a function that does not pickle. A job that is lost five times
    is stored as failed. A timeout counts on the worker, and interrupts only a worker's main thread, once that is back
    in Python. Any other thread is left to finish, and its result is ignored.
    """
    check_names("measure", options, FitOptions.__annotations__)
    if not callable(simulate):
        raise Error("the first argument is no function", "Call it as `measure(simulate, candidates, n=50)`.")
    executor = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    slots = _slots(executor, jobs)
    limit = timeout_of(timeout)
    total, path = count("n", n), None if runs is None else path_of("runs", runs)
    with Search(
        candidates, goal=goal, for_=for_, precision=precision, start_from=start_from, runs=path, **options
    ) as search:
        ending = _Driver(search, simulate, limit, total, slots, options.get("progress")).run(executor)
        unconfirmed = search._native.unconfirmed()
        fitted: Card | Error
        try:
            fitted = search.fit(name=name, fits=fits, reports=reports)
        except GateFailed as failed:
            failed.runs, failed.best, _ = search._standings()
            raise
        except Error as error:
            # The runs are worth having even so.
            fitted = error
            warn(f"The runs give no card: {error}")
    constants = [decode(Constant, fields) for fields in ending.get("constants", [])]
    return Campaign(*search._standings(), unconfirmed, constants, ending.get("settled"), fitted)


def _slots(executor: Any, jobs: int | None) -> int:
    if isinstance(executor, type):
        raise Error("`executor=` is a class", f"Make one, as in `executor={executor.__name__}()`.")
    if executor is not None and not hasattr(executor, "submit"):
        remedy = "Give a `concurrent.futures.Executor`, or `calibrate.RayExecutor()` for Ray."
        raise Error(f"`executor=` is a `{type(executor).__name__}`, which has no `submit`", remedy)
    if executor is None and jobs not in (None, 1):
        raise Error("`jobs=` needs an executor", f"Add `executor=concurrent.futures.ThreadPoolExecutor({jobs})`.")
    if jobs is not None:
        return count("jobs", jobs, 1, MAX_JOBS)
    return 1 if executor is None else min(workers_of(executor), MAX_JOBS)


class _Driver:
    """Passes candidates from a search to the jobs, and results back. The search says what to run, and when to stop."""

    def __init__(
        self, search: Search, simulate: _job.Simulator, timeout: float | None, n: int, slots: int, progress: bool | None
    ) -> None:
        self._search, self._native, self._n, self._slots = search, search._native, n, slots
        self._simulate, self._timeout, self._line = simulate, timeout, ProgressLine(progress)
        self._failures: list[str] = []

    def run(self, executor: Any) -> dict[str, Any]:
        """Makes the runs, and gives the fields of the command's `--json` on how they ended."""
        with self._search._call() as call:
            call.progress = None
            try:
                if executor is None:
                    self._run_here(call)
                else:
                    self._run_on(Jobs(executor, self._slots, functools.partial(_job.receive, self._simulate)), call)
            finally:
                self._line.clear()
            ending, notes = self._native.conclude(self._n)
            for note in notes:
                warn(note)
        if self._failures:
            warn(f"{len(self._failures)} of the runs failed. The last was {self._failures[-1]}")
        return dict(json.loads(ending))

    def _run_here(self, call: Call) -> None:
        while rows := self._choose(0, call):
            self._store(rows[0], self._job_for(rows[0])())
            self._report()

    def _run_on(self, jobs: Jobs, call: Call) -> None:
        ahead = 0
        try:
            while True:
                began = time.monotonic()
                rows = self._choose(ahead, call)
                choosing = time.monotonic() - began
                for row in rows:
                    jobs.start(self._job_for(row), functools.partial(self._store, row))
                if not jobs.under_way:
                    return self._report()
                self._report()
                jobs.wait()
                if rows and self._slots > 1:
                    ahead = self._slots if choosing > _IDLE_SHARE * statistics.median(jobs.durations[-99:]) else 0
        except Unusable as unusable:
            raise self._stuck(unusable.args[0]) from unusable.args[0]
        finally:
            jobs.stop()

    def _stuck(self, cause: Exception) -> Error:
        rows = self._native.pending()
        listed = "".join(f"\n    {self._named(row)}" for row in rows[:_MAX_LISTED])
        more = f"\n    and {len(rows) - _MAX_LISTED} more" if len(rows) > _MAX_LISTED else ""
        return Error(
            f"the executor cannot run jobs: {type(cause).__name__}: {cause}\n  These were under way:{listed}{more}",
            "Workers must be up, and able to load the function: for a process pool, define it at the top of a module. "
            "Then, with `runs=`, call this again to go on.",
        )

    def _named(self, row: int) -> str:
        return " ".join(f"{name}={cell}" for name, cell in self._search._candidates.row(row).items())

    def _choose(self, ahead: int, call: Call) -> list[int]:
        rows, notes = self._native.next_jobs(self._n, self._slots, ahead, call)
        for note in notes:
            warn(note)
        return rows

    def _job_for(self, row: int) -> functools.partial[_job.Outcome]:
        candidate, column = self._search._candidates.row(row), self._search._results[0]
        return functools.partial(_job.run, self._simulate, candidate, column, self._timeout)

    def _store(self, row: int, outcome: _job.Outcome) -> None:
        status, results, why, details = outcome
        if status == "ok":
            self._native.tell(row, results)
        else:
            self._native.tell_failure(row, why, f"{self._named(row)}\n{details}", status)

    def _report(self) -> None:
        finished, notes = self._native.report()
        for note in notes:
            warn(note)
        self._failures += [f"{candidate}: {failure}" for _, candidate, failure, _, _ in finished if failure]
        for number, candidate, _, _, best in finished[-1:]:
            failed = f"; {len(self._failures)} failed" if self._failures else ""
            so_far = "" if best is None else f"best so far {best:.4g}"
            self._line.show("measuring", number, self._n, f"{so_far}{failed}; last {candidate}".lstrip("; "))
