"""What `drift` returns. Its fields are those of the command's `--json`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ._record import Record
from ._report import Plot
from ._wording import in_python


@dataclass(frozen=True, repr=False)
class Factor(Record):
    """A ratio of new to old."""

    factor: float
    """The estimate."""
    low: float
    """The low end of its 95% interval."""
    high: float
    """The high end."""


@dataclass(frozen=True, repr=False)
class Suspect(Factor):
    """A coefficient that may have moved, and by what factor."""

    name: str
    """Its name, as in a card of these runs."""
    data_set: str
    """The data set that shows it."""
    verdict: Literal["likeliest", "indistinguishable", "less_likely", "unproven"]
    """How sure that is."""
    instead_of: str | None
    """The likelier suspect in whose place it could have moved."""
    explained: float
    """The share of the runs' changes, noise included, that it explains."""


@dataclass(frozen=True, repr=False)
class Region(Factor):
    """Runs whose times moved, and by what factor."""

    data_set: str
    """The data set, or the kind of runs in a joint one."""
    where: str | None
    """A condition as `where=` takes it; None for all the runs."""
    depth: int
    """How many of the listed regions it is within."""
    runs: int
    """The runs that were compared in it."""


@dataclass(frozen=True, repr=False)
class Compared(Record):
    """One data set in one step."""

    name: str
    """Its folder within a build, or its model's or its table's name."""
    moved: bool
    """Whether its times moved."""
    cause: Literal["coefficients", "clock", "clock_and_coefficients", "unexplained", "no_formula"] | None
    """What explains that, if they did."""
    times: Factor
    """What its times were typically multiplied by."""
    scatter: float | None
    """The median size of a pair's relative change; None with no pairs."""
    clock: Factor | None
    """The factor on all times alike, where that may be part of the explanation."""
    runs: dict[str, int]
    """How many runs were `paired`, `newly_failed`, `vanished`, `recovered`, `added` and `never_timed`."""
    single_runs: dict[str, float]
    """The few runs that surely moved and that nothing else accounts for, each with its factor."""
    more_single_runs: int
    """How many more such runs there are."""
    confounded_with: str | None
    """A column in which the builds' unpaired runs differ so much that a move can hide behind it."""
    coefficients: dict[str, Factor]
    """What the runs allow of each coefficient that they exercise."""


@dataclass(frozen=True, repr=False)
class Step(Record):
    """What moved from one build to the next."""

    from_: str
    """The earlier build's name."""
    to: str
    """The later one's."""
    moved: bool
    """Whether times moved in any data set."""
    suspects: list[Suspect]
    """The coefficients that explain the move, likeliest first."""
    regions: list[Region]
    """Where times moved. A region comes before those within it."""
    data_sets: list[Compared]
    """Each data set that was compared."""
    not_compared: dict[str, str]
    """Each that was not, and why."""


@dataclass(frozen=True, repr=False)
class Drift(Record):
    """What moved over some builds."""

    moved: bool
    """Whether times moved in any step."""
    steps: list[Step]
    """One for each build after the first."""
    plot: Plot
    """Each constant over the builds."""
    text: str
    """What the command prints."""

    def __repr__(self) -> str:
        return in_python(self.text).rstrip()
