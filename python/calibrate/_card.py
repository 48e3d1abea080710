"""A fitted model: its fields, its prices and its files."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native, records
from ._answers import Explanation, Sweep, Total, WhatIf
from ._call import Call, warn_of
from ._display import card_html, scores_of
from ._errors import Error, warn
from ._options import Expressions, MappingOptions, PathLike, PredictOptions, ReadingOptions, assignments, count, path_of
from ._record import R, decode
from ._report import Plot, Report
from ._sweep import SweptValues, value_lists
from ._tables import Added, TableLike, is_path, of_cells, table_of, typed
from ._wording import in_python

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Fewer rows are priced sooner than threads start.
_ROWS_FOR_THREADS = 4096


class Card(records.CardFields):
    """A fitted model, with the figures that say how far to trust it. `fit` makes one, and `Card.load` reads one.

    Every field of its file is an attribute, which cannot be set. `print(card)` gives the command's summary. A card that
    was fitted in this process also holds its runs, for its plots; one that was loaded or unpickled does not.
    """

    _handle: _native.Card

    def __init__(self, native: _native.Card) -> None:
        if not isinstance(native, _native.Card):
            raise TypeError("a card comes from `calibrate.fit`, or from `Card.load(path)`")
        vars(self).update(vars(decode(records.CardFields, json.loads(native.fields()))), _handle=native)

    @classmethod
    def load(cls, path: PathLike) -> Card:
        """Reads a card of any release. It warns if the file was edited."""
        with Call():
            native = _native.Card.load(path_of("path", path))
        warn_of(native.warnings()[1])
        return cls(native)

    @classmethod
    def from_json(cls, text: str) -> Card:
        """Reads the text of a card's file."""
        with Call():
            return cls(_native.Card.parse(text))

    def save(self, path: PathLike) -> None:
        """Writes the card's file, whole or not at all.

        It replaces nothing but another card, and under its own name, not that of another table.
        """
        with Call():
            self._handle.save(path_of("path", path))

    def to_json(self) -> str:
        """The text of its file."""
        return self._handle.text

    @property
    def digest(self) -> str:
        """The digest of its content, which exported source also holds."""
        return self._handle.digest

    @property
    def is_edited(self) -> bool:
        """Whether its file was changed after the fit, so that its scores may not hold."""
        return self._handle.is_edited

    @property
    def drafted_formula(self) -> str | None:
        """The formula, if it was drafted for a table with no model."""
        return self._handle.drafted_formula

    def price(
        self,
        rows: TableLike,
        *,
        kind: str | None = None,
        no_correction: bool = False,
        **options: Unpack[MappingOptions],
    ) -> NDArray[np.float64]:
        """The predicted time of each row, in the rows' order, or NaN where the model gives none.

        A row that breaks `valid`, or the card's `where`, is NaN too.
        It reads arrays in place, and only the columns that it needs. It neither ranks nor warns: `predict` does.
        A joint card goes by the kind of runs that the columns fit, or else by `kind`.
        """
        card = self._pricing(kind, no_correction)
        with Call("price", options, MappingOptions) as call:
            reading = call.reading()
            if is_path(rows):
                return card.price(call.rows("rows", rows), reading, call)
            table = call.tables["rows"] = table_of("rows", rows)
            if len(table) < _ROWS_FOR_THREADS:
                call.threads = 1
            # Any column may be a part of a join's key.
            only = card.priced_columns(table.names, reading) if options.get("join") is None else None
            return card.price(table.native(copy=False, only=only), reading, call)

    def predict(
        self,
        rows: TableLike,
        *,
        best: bool = False,
        top: int | None = None,
        terms: bool = False,
        set: Expressions | None = None,
        total: bool = False,
        weight: str | None = None,
        by: str | None = None,
        sweep: SweptValues | None = None,
        plot: PathLike | None = None,
        kind: str | None = None,
        no_correction: bool = False,
        **options: Unpack[PredictOptions],
    ) -> Any:
        """The same kind of table in the same order, with `predicted`, `rank`, `bottleneck`, `low`, `high` and `p_best`.

        `best` keeps each group's winner, and `top` its fastest few. `terms` adds a column for every term. A path gives
        a dict of arrays. Findings, such as rows outside the measured range, are warnings.

        `set={"bandwidth": "2 * bandwidth"}` changes coefficients, and adds `was` and `speedup`; `what_if` gives each
        group's gain. With `total=True` it returns `total(rows, weight=weight, by=by)`, and with `sweep=` the table of
        `sweep(rows, sweep)`, whose plot it saves as `plot`.
        """
        if (total or sweep is not None) and (terms or top is not None):
            asked = "`total=True`" if total else "`sweep=`"
            raise Error(f"{asked} goes by each group's winner, so `top=` and `terms=` have no use", "Leave them out.")
        shared: dict[str, Any] = {"weight": weight, "set": set, "kind": kind, "no_correction": no_correction, **options}
        if sweep is not None:
            return self.sweep(rows, sweep, total=total, by=by, plot=plot, **shared).table
        if plot is not None:
            raise Error("`plot=` applies only to a sweep", "Add `sweep=`.")
        if total:
            return self.total(rows, by=by, **shared)
        _check_columns(total, weight=weight, by=by)
        if best and top is not None:
            raise Error("`best=` and `top=` are both given", "Give one; `best=True` is `top=1`.")
        kept = 1 if best else None if top is None else count("top", top)
        card = self._pricing(kind, no_correction)
        with Call("predict", options, PredictOptions) as call:
            changes = assignments("set", set)
            found = card.predict(call.rows("rows", rows), call.reading(), changes, (kept, bool(terms)), call)
        names, cells, kept_rows, added, findings, filtered = found
        _warn_of_rows(findings, filtered)
        table = call.tables["rows"] if cells is None else of_cells("rows", cells)
        return table.take(kept_rows, names, {name: _added(values) for name, values in added})

    def what_if(
        self,
        rows: TableLike,
        set: Expressions,
        *,
        kind: str | None = None,
        no_correction: bool = False,
        **options: Unpack[PredictOptions],
    ) -> WhatIf:
        """Each group's gain, and the winners that change, with the coefficients in `set` changed and no others."""
        changes = assignments("set", set)
        if not changes:
            raise Error("`set=` is empty", 'Give a dict, such as {"bandwidth": "2 * bandwidth"}.')
        return self._answer(WhatIf, _native.what_if, rows, self._pricing(kind, no_correction), options, changes)

    def explain(
        self,
        rows: TableLike,
        *,
        set: Expressions | None = None,
        kind: str | None = None,
        no_correction: bool = False,
        **options: Unpack[PredictOptions],
    ) -> Explanation:
        """Each group's winner against its runner-up, term by term, with how sure the choice is."""
        return self._answer(
            Explanation, _native.explain, rows, self._pricing(kind, no_correction), options, assignments("set", set)
        )

    def total(
        self,
        rows: TableLike,
        *,
        weight: str | None = None,
        by: str | None = None,
        set: Expressions | None = None,
        kind: str | None = None,
        no_correction: bool = False,
        **options: Unpack[PredictOptions],
    ) -> Any:
        """A `Total`: the sum over each group's winner, times its cell in the column `weight`, with a 95% interval.

        With `by`, it is the same kind of table as the rows, with `predicted`, `low` and `high` for each of that
        column's values.
        """
        _check_columns(True, weight=weight, by=by)
        card, changes = self._pricing(kind, no_correction), assignments("set", set)
        if by is None:
            return self._answer(Total, _native.total, rows, card, options, changes, weight)
        with Call("total", options, PredictOptions) as call:
            listed = _native.totals(card, call.rows("rows", rows), call.reading(), (changes, weight), by, call)
        return _table(call, *listed)

    def sweep(
        self,
        rows: TableLike,
        sweep: SweptValues,
        *,
        total: bool = False,
        weight: str | None = None,
        by: str | None = None,
        plot: PathLike | None = None,
        set: Expressions | None = None,
        kind: str | None = None,
        no_correction: bool = False,
        **options: Unpack[PredictOptions],
    ) -> Sweep:
        """Each group's winner, or the total, at each value of what `set` takes: `{"bandwidth": [1e11, 2e11]}`.

        Several names make a grid. Winners are chosen anew at each point. `plot` is an SVG file to save the plot as.
        """
        _check_columns(total, weight=weight, by=by)
        card, asked = self._pricing(kind, no_correction), (assignments("set", set), weight)
        swept = (value_lists(sweep), bool(total), by, None if plot is None else path_of("plot", plot))
        with Call("sweep", options, PredictOptions) as call:
            listed, svg = _native.sweep(card, call.rows("rows", rows), call.reading(), asked, swept, call)
        return Sweep(_table(call, *listed), Plot("sweep", svg))

    def _answer(
        self,
        record: type[R],
        ask: Callable[..., tuple[str, str, int]],
        rows: TableLike,
        card: _native.Card,
        options: PredictOptions,
        *question: object,
    ) -> R:
        with Call(ask.__name__, options, PredictOptions) as call:
            fields, findings, filtered = ask(card, call.rows("rows", rows), call.reading(), *question, call)
        _warn_of_rows(findings, filtered)
        return decode(record, json.loads(fields))

    def _pricing(self, kind: str | None, no_correction: bool) -> _native.Card:
        card = self if kind is None else self.of_kind(kind)
        return (card.without_correction() if no_correction else card)._handle

    def of_kind(self, name: str) -> Card:
        """An ordinary card for one of a joint card's `kinds` of runs, with its model's own names for the coefficients."""
        if name not in self._of_kinds:
            with Call():
                self._of_kinds[name] = Card(self._handle.of_kind(name))
        return self._of_kinds[name]

    @functools.cached_property
    def _of_kinds(self) -> dict[str, Card]:
        return {}

    def without_correction(self) -> Card:
        """The card of the formula alone, with the formula's own scores and verdict."""
        is_corrected = self.correction or any(kind.correction for kind in self.kinds.values())
        return self._uncorrected if is_corrected else self

    @functools.cached_property
    def _uncorrected(self) -> Card:
        with Call():
            return Card(self._handle.without_correction())

    def with_runs(self, runs: TableLike, **options: Unpack[ReadingOptions]) -> Card:
        """The same card with the runs that it was fitted to, so that it can draw its plots. It does not fit again."""
        with Call("with_runs", options, ReadingOptions) as call:
            return Card(self._handle.with_runs(call.runs("runs", runs, copy=True), call.reading(), call))

    def report(self) -> Report:
        """The report's page and plots. It needs the runs; see `with_runs`."""
        with Call() as call:
            files = {name: content.decode() for name, content in self._handle.render(call)}
        return Report(files, self._save_report)

    def _save_report(self, folder: PathLike) -> Path:
        with Call() as call:
            return Path(self._handle.save_report(path_of("folder", folder), call))

    def export(
        self, to: Literal["rust", "c", "python"], *, kind: str | None = None, model_columns: bool = False
    ) -> str:
        """The constants and the cost function, as source that needs only its language's standard library.

        A joint card has a function for each kind of runs, or only for `kind`.
        With `model_columns`, it takes the model's own columns, without the manifest's mappings, `where` and `valid`.
        """
        with Call():
            return self._pricing(kind, False).export(to, bool(model_columns))

    def __reduce__(self) -> tuple[Any, ...]:
        return Card.from_json, (self.to_json(),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Card) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __repr__(self) -> str:
        about = f"{self.verdict.grade}, {self.runs.used} runs of the model {self.model.name!r}"
        about += f", one of {len(self.kinds)} kinds" if self.kinds else ""
        about += ", corrected" if self.correction else ""
        return f"<calibrate.Card {self.name!r}: {about}; {scores_of(self)}>"

    def __str__(self) -> str:
        with Call():
            return in_python(self._handle.summary()).rstrip()

    def _repr_html_(self) -> str:
        plots = self.report().plots if self._handle.has_runs else {}
        return card_html(self, self.drafted_formula, [plot for name, plot in plots.items() if "residuals" in name])


def _check_columns(total: bool, **columns: object) -> None:
    """Checks the arguments that name a column for a total."""
    for keyword, name in columns.items():
        if name is not None and not total:
            raise Error(f"`{keyword}=` applies only to a total", "Add `total=True`.")
        if not isinstance(name, str | None):
            raise Error(f"`{keyword}=` is a `{type(name).__name__}`", "Give the name of a column of the table.")


def _table(call: Call, columns: list[tuple[str, Any]], copied: tuple[int, int], findings: str, filtered: int) -> Any:
    """An answer's columns in the caller's kind of table. Those that copy its cells are typed as a file's are."""
    _warn_of_rows(findings, filtered)
    added = {name: _added(values) for name, values in columns}
    for name, _ in columns[slice(*copied)]:
        added[name] = typed(added[name].values.tolist())
    return call.tables.get("rows", of_cells("rows", [])).like(added)


def _warn_of_rows(findings: str, filtered: int) -> None:
    warn_of(findings)
    if filtered:
        warn(f"`where=` left out {filtered} of the rows.")


def _added(values: NDArray[Any] | tuple[NDArray[np.int32], list[str]]) -> Added:
    """The native module marks a missing name by -1, a missing number by NaN, and a missing rank by 0."""
    if isinstance(values, tuple):
        codes, names = values
        return Added(np.array([*names, None], dtype=object)[codes], codes < 0)
    return Added(values, np.isnan(values)) if values.dtype.kind == "f" else Added(values.astype(np.int64), values == 0)


def card_of(name: str, card: Card | PathLike) -> _native.Card:
    """An argument that is a card, or the path of one."""
    if not isinstance(card, Card) and not is_path(card):
        raise Error(f"`{name}=` is a `{type(card).__name__}`", "Give a `calibrate.Card`, or the path of one.")
    return (card if isinstance(card, Card) else Card.load(card))._handle


def optional_card(name: str, card: Card | PathLike | None) -> _native.Card | None:
    return None if card is None else card_of(name, card)
