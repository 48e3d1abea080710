"""The functions that stand for a command each."""

from __future__ import annotations

import datetime
import json
import typing
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _native, records
from ._call import Call, warn_of
from ._card import Card, card_of, optional_card
from ._errors import Error, warn
from ._fitting import finish
from ._options import CheckOptions, DiffOptions, FitOptions, Names, PathLike, RunsOptions, count, seconds
from ._record import decode
from ._results import Audit, Diff, Proposal
from ._tables import Added, TableLike, of_cells

if TYPE_CHECKING:
    from typing_extensions import Unpack


def fit(
    runs: TableLike,
    *,
    name: str | None = None,
    start_from: Card | PathLike | None = None,
    fits: PathLike | None = None,
    reports: PathLike | None = None,
    **options: Unpack[FitOptions],
) -> Card:
    """Fits a model to runs, and returns the card. Its findings are warnings.

    `runs` is a table, or the path of a file or of one data set's directory. The other options are the command's flags:

    - `model`: a built-in model's name, a path, a model file's text, or a dict of its keys. With none, it takes the
      built-in one that the columns fit. Or name the times with `measured`, and a formula is drafted and corrected.
    - `group=["m", "n"]`: the columns that the alternatives for one problem share.
    - `columns={"seconds": "ms * 1e-3"}`, `where="m > 64"`, `valid`, `fix={"flops": 1e13}`, `ignore`, `allow`, `manifest`.
    - `correct`, `quick`, `loss`, `seed`, `rank_weight`, `prior_weight`, `tie`, `starts`, `splits`, `resamples`.
    - `fail_on`, `max_regret`, `max_error`: raise `GateFailed` unless the card meets them.
    - `start_from`: another chip's or build's card.
    - `name`: the card's; by default the file's, or `runs`.
    - `fits`, `reports`: folders to write the card and its report to. By default nothing is written.
    - `threads`, and `progress`, which by default shows only in a terminal or a notebook.
    """
    with Call("fit", options, FitOptions) as call:
        reading, start = call.reading(), optional_card("start_from", start_from)
        card = _native.fit(call.rows("runs", runs, copy=True), name, reading, start, call)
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
        name, used, found = _native.check(call.rows("runs", runs), name, call.reading(), call)
    findings = [one | {"fails": one["fails"] and one["kind"] not in allowed} for one in json.loads(found)]
    passed = not any(finding["fails"] for finding in findings)
    return decode(Audit, {"name": name, "runs": used, "passed": passed, "findings": findings})


def propose(
    runs: TableLike,
    *,
    name: str | None = None,
    max_terms: int = _native.MAX_TERMS,
    budget: float | None = None,
    **options: Unpack[RunsOptions],
) -> Proposal:
    """Searches for the terms that a model lacks. `fit(runs, model=proposal.model)` fits the improved model.

    It makes up to `max_terms` additions, and stops searching after `budget` seconds. Other options are those of `fit`.
    """
    limit = None if budget is None else datetime.timedelta(seconds=seconds("budget", budget))
    with Call("propose", options, RunsOptions) as call:
        rows, most = call.rows("runs", runs), count("max_terms", max_terms, 0)
        fields, text, doubts = _native.propose(rows, name, call.reading(), most, limit, call)
    for doubt in doubts:
        warn(doubt)
    return decode(Proposal, json.loads(fields) | {"text": text})


def diff(
    old: Card | PathLike,
    new: Card | PathLike,
    *,
    on: TableLike | None = None,
    tolerance: float = _native.TOLERANCE,
    **options: Unpack[DiffOptions],
) -> Diff:
    """Compares two cards' scores and constants, and their predictions and winners `on` a table of runs or candidates.

    A figure that changed by no more than the fraction `tolerance` is passed over.
    """
    with Call("diff", options, DiffOptions) as call:
        rows = None if on is None else call.rows("on", on)
        fields, findings = _native.diff(card_of("old", old), card_of("new", new), rows, tolerance, call.reading(), call)
    warn_of(findings)
    return decode(Diff, json.loads(fields))


def export(card: Card | PathLike, to: Literal["rust", "c", "python"], *, model_columns: bool = False) -> str:
    """A card's fitted cost function, as source that needs only its language's standard library."""
    with Call():
        return card_of("card", card).export(to, bool(model_columns))


def suggest(
    candidates: TableLike,
    *,
    card: Card | PathLike | None = None,
    runs: TableLike | None = None,
    n: int = 10,
    goal: Literal["card", "best"] = "card",
    start_from: Card | PathLike | None = None,
    **options: Unpack[RunsOptions],
) -> Any:
    """The `n` unmeasured candidates that are most worth measuring, in the same kind of table, each with its `reason`.

    It goes by a `card` and its `runs`, or by a `model` and any runs, or else by the candidates' columns.
    """
    with Call("suggest", options, RunsOptions) as call:
        rows, measured = call.rows("candidates", candidates), None if runs is None else call.rows("runs", runs)
        cards = optional_card("card", card), optional_card("start_from", start_from)
        chosen, cells, notes = _native.suggest(rows, measured, *cards, goal, count("n", n), call.reading(), call)
    for note in notes:
        warn(note)
    table = call.tables["candidates"] if cells is None else of_cells("candidates", cells)
    reasons = Added(np.array([reason for _, reason in chosen], dtype=object), np.zeros(len(chosen), dtype=bool))
    names = [f"{name}_input" if name.strip() == "reason" else name.strip() for name in table.names]
    return table.take([row for row, _ in chosen], names, {"reason": reasons})


def models() -> dict[str, str]:
    """The text of each built-in model's file, by name."""
    with Call():
        return dict(_native.models())
