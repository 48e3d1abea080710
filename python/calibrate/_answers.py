"""What a card answers about a table. The fields are those of the commands' `--json`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ._record import Record
from ._report import Plot
from ._wording import in_python


@dataclass(frozen=True, repr=False)
class NamedRow(Record):
    """A row of the table."""

    name: str
    """Its label, or else the values that set it apart in its group."""
    line: int
    """Its line in a file, or its position in a table, from 0."""


@dataclass(frozen=True, repr=False)
class SetCoefficient(Record):
    """A coefficient or column that was set."""

    name: str
    """Its name."""
    was: float
    """Its value in the card."""
    value: float
    """Its new value."""


@dataclass(frozen=True, repr=False)
class Gain(Record):
    """A group's best time, before and after."""

    group: str
    """The group's keys."""
    was: float
    """The time of its winner on the unchanged chip."""
    predicted: float
    """The time of its winner now."""
    speedup: float
    """`was / predicted`."""
    winner: NamedRow
    """Its winner now."""
    old_winner: NamedRow | None
    """The winner that this displaced, if it is another row."""


@dataclass(frozen=True, repr=False)
class WhatIf(Record):
    """What changed coefficients do to each group."""

    set: list[SetCoefficient]
    """The coefficients that were set."""
    unit: str
    """The unit of the times."""
    groups: list[Gain]
    """Each group, or each row where the model has none. Changed winners come first, and then the largest changes."""
    text: str
    """What the command prints."""

    def __repr__(self) -> str:
        return in_python(self.text)


@dataclass(frozen=True, repr=False)
class Contender(NamedRow):
    """A group's winner or its runner-up."""

    predicted: float
    """Its time."""
    bottleneck: str
    """The largest of the terms that compete to limit its speed."""
    p_best: float | None
    """The chance that it, or a copy of it, is the fastest of its group."""


@dataclass(frozen=True, repr=False)
class TermGap(Record):
    """One term's part of both times. A term that loses a `max` has none."""

    term: str
    """The term; `other` for the time outside the named ones, and `correction` for what that adds."""
    winner: float
    """Its part of the winner's time."""
    runner_up: float
    """Its part of the runner-up's."""
    difference: float
    """`runner_up - winner`."""


@dataclass(frozen=True, repr=False)
class Choice(Record):
    """One group's winner against its runner-up."""

    group: str
    """The group's keys."""
    alternatives: int
    """Its different rows that can run."""
    winner: Contender
    """The row that `best=True` keeps."""
    runner_up: Contender
    """The fastest of the rest, but for copies of the winner."""
    gap: float
    """The runner-up's time less the winner's."""
    terms: list[TermGap]
    """The parts of the two times. Their differences add up to `gap`."""
    p_faster: float | None
    """The chance that the winner is the faster of the two when measured. A quick card has none."""


@dataclass(frozen=True, repr=False)
class Explanation(Record):
    """Why each group's winner wins."""

    unit: str
    """The unit of the times."""
    groups: list[Choice]
    """Each group that has a choice, in the table's order."""
    groups_without_choice: int
    """How many groups have fewer than two alternatives that can run."""
    text: str
    """What the command prints."""

    def __repr__(self) -> str:
        return in_python(self.text).rstrip()


@dataclass(frozen=True, repr=False)
class Total(Record):
    """The sum over each group's winner, times its weight."""

    total: float
    """The predicted sum."""
    low: float | None
    """The low end of the range that 95% of such sums fall in when measured. A quick card has none."""
    high: float | None
    """Its high end."""
    unit: str
    """The unit of the times."""
    groups: int
    """The groups that were added up, or the rows where the model has no groups."""
    was: float | None
    """The sum on the unchanged chip, where coefficients were set."""
    speedup: float | None
    """`was / total`."""
    speedup_low: float | None
    """The low end of the central 95% of the resampled fits' speedups."""
    speedup_high: float | None
    """The high end."""


@dataclass(frozen=True, repr=False)
class Sweep(Record):
    """Winners or totals at each point of a grid. A notebook shows its plot."""

    table: Any
    """What `predict --sweep` prints, as the same kind of table as the rows."""
    plot: Plot
    """Each time against the first swept name, with its interval and bottleneck."""

    def _repr_html_(self) -> str:
        return self.plot._repr_html_()
