"""The functions that stand for a command each."""

from __future__ import annotations

import datetime
import json
import typing
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _native, records
from ._call import Call, warn_of
from ._card import Card, card_of, optional_card
from ._code import Predict, fit_code
from ._drift import Drift
from ._errors import Error, warn
from ._fitting import finish
from ._options import (
    CheckOptions,
    DiffOptions,
    FitOptions,
    Names,
    PathLike,
    RunsOptions,
    count,
    listed,
    path_of,
    seconds,
)
from ._record import decode
from ._report import Plot
from ._results import Applied, Audit, Diff, Proposal
from ._tables import Added, TableLike, is_path, of_cells

if TYPE_CHECKING:
    from typing_extensions import Unpack


def fit(
    runs: TableLike,
    *,
    name: str | None = None,
    start_from: Card | PathLike | None = None,
    fits: PathLike | None = None,
    reports: PathLike | None = None,
    predict: Predict | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    **options: Unpack[FitOptions],
) -> Card:
    """Fits a model to runs, and returns the card. Its findings are warnings.

    `runs` is a table, or the path of a file or of one data set's directory, or a list of those. The other options are
    the command's flags:

    - `model`: a built-in model's name, a path, a model file's text, or a dict of its keys. With none, it takes the
      built-in one that the columns fit. Or name the times with `measured`, and a formula is drafted and corrected.
    - `joint=True`: one card of tables of several models, which `model` may list.
    - `observed={"busy_math": "math"}`: further measured columns, each with the term that it should equal.
    - `predict`: your own code, for a model with no `predict`. It is a function of a table of rows and a dict of the
      coefficients' values, which returns each row's time, or else a command as a list. Up to `jobs` calls run at once,
      on threads, and one that takes over `timeout` seconds has failed. The function gets the distinct runs without
      their times, in an order of its own. An exception makes the search back away, and at the priors raises `Error`.
    - `group=["m", "n"]`: the columns that the alternatives for one problem share.
    - `columns={"seconds": "ms * 1e-3"}`, `where="m > 64"`, `valid`, `fix={"flops": 1e13}`, `ignore`, `allow`, `manifest`.
    - `correct`, `quick`, `loss`, `seed`, `rank_weight`, `prior_weight`, `tie`, `starts`, `splits`, `resamples`.
    - `fail_on`, `max_regret`, `max_error`: raise `GateFailed` unless the card meets them.
    - `start_from`: another chip's or build's card.
    - `name`: the card's; by default the file's, or `runs`.
    - `fits`, `reports`: folders to write the card and its report to. By default nothing is written.
    - `threads`, and `progress`, which by default shows only in a terminal or a notebook.
    """
    if predict is None and (jobs, timeout) != (None, None):
        raise Error("`jobs=` and `timeout=` apply only to your own code", "Add `predict=`; or use `threads=`.")
    with Call("fit", options, FitOptions) as call:
        reading, start = call.reading(), optional_card("start_from", start_from)
        tables = call.runs("runs", runs, copy=True)
        if predict is None:
            card = _native.fit(tables, name, reading, start, call)
        else:
            card = fit_code(predict, jobs, timeout, call, tables, name, reading, start)
        return finish(card, reading, call, fits, reports)


def check(runs: TableLike, *, name: str | None = None, allow: Names = (), **options: Unpack[CheckOptions]) -> Audit:
    """Audits runs for outliers, noisy repeats, time limits, bad timers, times above the peak and lack of fit.

    `allow` names kinds of finding that do not fail it. The other options are those of `fit`, whose `allow` is
    `allow_column` here.
    """
    allowed = [
        kind.strip().lower().replace("-", "_") for kind in (allow.split(",") if isinstance(allow, str) else allow)
    ]
    kinds = typing.get_args(typing.get_type_hints(records.Finding)["kind"])
    for kind in allowed:
        if kind not in kinds:
            raise Error(f"`{kind}` is no kind of finding", f"Choose from {', '.join(kinds)}.", file="`allow=`")
    with Call("check", options, CheckOptions) as call:
        name, used, found = _native.check(call.runs("runs", runs), name, call.reading(), call)
    findings = [one | {"fails": one["fails"] and one["kind"] not in allowed} for one in json.loads(found)]
    passed = not any(finding["fails"] for finding in findings)
    return decode(Audit, {"name": name, "runs": used, "passed": passed, "findings": findings})


def propose(
    runs: TableLike,
    *,
    name: str | None = None,
    max_terms: int = _native.MAX_TERMS,
    budget: float | None = None,
    kind: str | None = None,
    **options: Unpack[RunsOptions],
) -> Proposal:
    """Searches for the terms that a model lacks. `fit(runs, model=proposal.model)` fits the improved model.

    It makes up to `max_terms` additions, and stops searching after `budget` seconds. Of several kinds of runs, it
    improves the model of `kind`, or else the first. Other options are those of `fit`.
    """
    limit = None if budget is None else datetime.timedelta(seconds=seconds("budget", budget))
    with Call("propose", options, RunsOptions) as call:
        rows, most = call.runs("runs", runs), count("max_terms", max_terms, 0)
        fields, text, doubts = _native.propose(rows, name, kind, call.reading(), most, limit, call)
    for doubt in doubts:
        warn(doubt)
    return decode(Proposal, json.loads(fields) | {"text": text})


def diff(
    old: Card | PathLike,
    new: Card | PathLike,
    *,
    on: TableLike | None = None,
    kind: str | None = None,
    tolerance: float = _native.TOLERANCE,
    **options: Unpack[DiffOptions],
) -> Diff:
    """Compares two cards' scores and constants, and their predictions and winners `on` a table of runs or candidates.

    A figure that changed by no more than the fraction `tolerance` is passed over. Of joint cards, `kind` compares
    only that kind of runs.
    """
    with Call("diff", options, DiffOptions) as call:
        rows = None if on is None else call.rows("on", on)
        before, after = (
            card if kind is None else card.of_kind(kind) for card in (card_of("old", old), card_of("new", new))
        )
        fields, findings = _native.diff(before, after, rows, tolerance, call.reading(), call)
    warn_of(findings)
    return decode(Diff, json.loads(fields))


def drift(
    builds: Sequence[TableLike] | Mapping[str, TableLike],
    *,
    tolerance: float = _native.TOLERANCE,
    start_from: Card | PathLike | None = None,
    fits: PathLike | None = None,
    reports: PathLike | None = None,
    **options: Unpack[RunsOptions],
) -> Drift:
    """Says whether times moved from each build to the next, where, and which coefficients explain that.

    `builds` is a list of what `fit` takes as runs, the oldest first, or a dict of them by name. A change of no more than
    the fraction `tolerance` is passed over. The plot is written to the folder `reports`, if one is given; neither that
    nor `fits` is searched for runs. Other options are those of `fit`.
    """
    if not isinstance(builds, list | tuple | Mapping):
        raise Error(f"`builds` is a `{type(builds).__name__}`", "Give a list of each build's runs, the oldest first.")
    if not isinstance(builds, Mapping):
        names = [str(one) if is_path(one) else f"builds[{index}]" for index, one in enumerate(builds)]
    else:
        names, builds = list(map(str, builds)), list(builds.values())
    with Call("drift", options, RunsOptions) as call:
        named = [(name, call.runs(name, build)) for name, build in zip(names, builds, strict=True)]
        skip, start = path_of("fits", fits or "fits"), optional_card("start_from", start_from)
        folder = None if reports is None else path_of("reports", reports)
        fields, text, plot = _native.drift(named, call.reading(), tolerance, start, skip, folder, call)
    return decode(Drift, json.loads(fields) | {"text": text, "plot": Plot("drift", plot)})


def apply(
    card: Card | PathLike, *files: PathLike | Sequence[PathLike], check: bool = False, all: bool = False
) -> Applied:
    """Gives each line of `files` whose comment holds `calibrate: EXPR` that value, in place of its last number.

    All the files are replaced, or none. With `check` it writes nothing, and the result is false if any is out of date.
    A value that the runs do not determine is left as it is, with a warning, unless `all` is set.
    """
    paths = [path_of("files", path) for some in files for path in listed(some)]
    with Call():
        fields, text = _native.apply(card_of("card", card), paths, bool(check), bool(all))
    applied = decode(Applied, json.loads(fields) | {"text": text})
    left = [f"{one.file}:{one.line} is left as it is; {one.doubt}" for one in applied.numbers if one.new is None]
    for warning in left + applied.warnings:
        warn(warning)
    return applied


def export(
    card: Card | PathLike, to: Literal["rust", "c", "python"], *, kind: str | None = None, model_columns: bool = False
) -> str:
    """A card's constants and cost function, as source that needs only its language's standard library."""
    return Card(card_of("card", card)).export(to, kind=kind, model_columns=model_columns)


def suggest(
    candidates: TableLike,
    *,
    card: Card | PathLike | None = None,
    runs: TableLike | None = None,
    n: int = 10,
    goal: Literal["card", "best"] = "card",
    for_: Names | None = None,
    kind: str | None = None,
    start_from: Card | PathLike | None = None,
    **options: Unpack[RunsOptions],
) -> Any:
    """The `n` unmeasured candidates that are most worth measuring, in the same kind of table, each with its `reason`.

    It goes by a `card` and its `runs`, or by a `model` and any runs, or else by the candidates' columns. With `for_`,
    the rows are those that settle these coefficients or hardware figures, and each also names its `constant`.
    For a joint card, `kind` says which kind of runs the candidates are, where their columns do not.
    """
    with Call("suggest", options, RunsOptions) as call:
        rows, measured = call.rows("candidates", candidates), None if runs is None else call.rows("runs", runs)
        cards = optional_card("card", card), optional_card("start_from", start_from)
        aim = goal, listed(for_), None
        chosen, added, cells, notes = _native.suggest(
            rows, measured, *cards, kind, aim, count("n", n), call.reading(), call
        )
    for note in notes:
        warn(note)
    table = call.tables["candidates"] if cells is None else of_cells("candidates", cells)
    columns = {name: Added(np.array(texts, dtype=object), np.zeros(len(texts), dtype=bool)) for name, texts in added}
    names = [f"{name}_input" if name.strip() in columns else name.strip() for name in table.names]
    return table.take(chosen, names, columns)


def models() -> dict[str, str]:
    """The text of each built-in model's file, by name."""
    with Call():
        return dict(_native.models())
