"""A search keeps its runs as text. This gives them back as tables of the candidates' kind, with their own cells."""

import functools
from typing import Any

import numpy as np

from . import _native
from ._tables import Added, Table, typed


class StoredRuns:
    def __init__(self, search: _native.Search, candidates: Table) -> None:
        self._search, self._candidates = search, candidates

    def standings(self) -> tuple[Any, Any, int]:
        """The runs, each group's best, and how many failed."""
        (cells, _, failed, best_rows), results = self._search.standings(), self._search.result_columns()
        columns = {name: _times(column) if name in results else self._restored(name, column) for name, column in cells}
        best = {name: Added(one.values[best_rows], one.missing[best_rows]) for name, one in columns.items()}
        return self._candidates.like(columns), self._candidates.like(best), failed

    @functools.cached_property
    def _places(self) -> dict[str, tuple[int, dict[str, int]]]:
        """For each of the candidates' columns, its position, and a row that has each text."""
        columns = enumerate(self._search.candidates())
        return {name: (index, {text: row for row, text in enumerate(texts)}) for index, (name, texts) in columns}

    def _restored(self, name: str, texts: list[str]) -> Added:
        """Text alone does not tell the tuple (16, 32) from "16|32", or the label "1.10" from a number."""
        index, rows = self._places.get(name, (0, {}))
        column, distinct = typed(texts), list(set(texts) - {""})
        if not all(text in rows for text in distinct):
            return column
        own = dict(zip(distinct, self._candidates.cells(index, [rows[text] for text in distinct]), strict=True))
        if all(isinstance(cell, int | float) for cell in own.values()):
            return column
        return Added(np.fromiter(map(own.get, texts), object, len(texts)), column.missing)


def _times(cells: list[str]) -> Added:
    numbers = (typed([cell]).plain() for cell in cells)
    times = np.array([one[0] if one.dtype.kind in "if" else np.nan for one in numbers], dtype=float)
    return Added(times, np.isnan(times))
