"""What `check`, `propose`, `diff` and `apply` return. Their fields are those of the commands' `--json`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from . import records
from ._record import Record
from ._wording import in_python


@dataclass(frozen=True, repr=False)
class AuditFinding(records.Finding):
    """A finding of `check`."""

    rows: list[str]
    """The place of each row concerned, up to a thousand."""
    fails: bool
    """Whether it fails the audit."""


@dataclass(frozen=True, repr=False)
class Audit(Record):
    """What `check` found. It is true if it passed."""

    name: str
    """The data set's name."""
    runs: int
    """The runs that were audited."""
    passed: bool
    """Whether no finding fails it."""
    findings: list[AuditFinding]
    """Every finding, failing or not."""

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [f"  {'FAIL' if one.fails else 'note'} {one.kind}: {in_python(one.message)}" for one in self.findings]
        return "\n".join([f"{self.name}: {'passed' if self.passed else 'failed'}, on {self.runs} runs", *lines])


@dataclass(frozen=True, repr=False)
class Addition(Record):
    """One addition to a model."""

    lines: list[str]
    """The lines of the model file that it adds or replaces."""
    coefficients: dict[str, float]
    """Its coefficients, as the whole proposed model fits them."""
    before: records.Scores
    """The cross-validated scores with the additions before it."""
    after: records.Scores
    """The same with this one too. These runs chose it, so they flatter it."""


@dataclass(frozen=True, repr=False)
class Unseen(Record):
    """Scores on runs that played no part in choosing terms or fitting them."""

    method: Literal["cross_validated", "held_back"]
    """How the runs were kept unseen."""
    unit: Literal["problems", "runs"]
    """What was held out whole."""
    runs: int
    """The runs that were scored."""
    folds: int
    """The sets that they were held out in."""
    before: records.Scores
    """The model as it was."""
    after: records.Scores
    """The model with what the search found."""


@dataclass(frozen=True, repr=False)
class LeftOut(Record):
    """A column that no addition could read."""

    column: str
    """Its name."""
    reason: str
    """Why not."""


@dataclass(frozen=True, repr=False)
class Proposal(Record):
    """The terms that `propose` found, and what they are worth."""

    name: str
    """The data set's name."""
    changes: list[Addition]
    """The additions, in the order that they were found."""
    unseen: Unseen
    """The scores on runs that the search never saw."""
    withheld: int
    """How many additions were found and are not proposed, because `unseen` showed no gain."""
    out_of_time: bool
    """Whether the budget cut the search."""
    stopped_at_max_terms: bool
    """Whether it ended at `max_terms`, so that more additions may help."""
    left_out: list[LeftOut]
    """The columns that no addition could read."""
    model: str
    """The text of the model's file with every change made. `fit` takes it as `model=`."""
    text: str
    """What the command prints."""

    def __repr__(self) -> str:
        return in_python(self.text).rstrip()


@dataclass(frozen=True, repr=False)
class FigureReading(Record):
    """A figure as one card gives it."""

    value: float
    """Its value."""
    low: float | None
    """The low end of its 95% interval, or its lower limit."""
    high: float | None
    """The high end, or its upper limit."""
    status: str
    """A coefficient's status, or a hardware figure's provenance."""


@dataclass(frozen=True, repr=False)
class FigureChange(Record):
    """A coefficient or hardware figure in both cards."""

    name: str
    """The coefficient's name, or the figure's place in a card."""
    old: FigureReading | None
    """What the old card says."""
    new: FigureReading | None
    """What the new card says."""
    verdict: str
    """What that amounts to, such as `moved`."""


@dataclass(frozen=True, repr=False)
class MetricChange(Record):
    """A score in both cards."""

    name: str
    """Its place under a card's `metrics`."""
    old: float | None
    """Its value in the old card."""
    new: float | None
    """Its value in the new card."""


@dataclass(frozen=True, repr=False)
class Regression(MetricChange):
    """A score that is clearly worse in the new card."""

    allowed: float
    """The most that the old card allows."""


@dataclass(frozen=True, repr=False)
class TimeChange(Record):
    """How far the predicted times changed."""

    on_table: bool
    """Whether the rows are those of `on=`."""
    on_examples: bool
    """Whether they are the runs that a card keeps. With neither, they are random, within the measured ranges."""
    statistic: str
    """How the rows are summed up: `mean`, `shift` or `largest`."""
    change: float
    """That factor between a row's two predictions, less 1."""
    allowed: float
    """The most that the two cards' errors and the tolerance explain."""
    moved: bool
    """Whether the change is more."""


@dataclass(frozen=True, repr=False)
class Winner(Record):
    """A row that a card picks."""

    name: str
    """Its `id` columns, or else its place."""
    line: int
    """Its line in a file, or its position in a table, from 0."""
    measured: float | None
    """Its measured time."""


@dataclass(frozen=True, repr=False)
class WinnerChange(Record):
    """A group whose winner changed."""

    group: str
    """The group's keys."""
    old: Winner
    """The old card's choice."""
    new: Winner
    """The new card's choice."""
    cost: float | None
    """The new winner's measured time over the old winner's, less 1."""
    predicted_cost: float
    """The same by the new card's predictions."""
    is_tie: bool
    """Whether the two rows tie, so that nothing really moved."""


@dataclass(frozen=True, repr=False)
class Winners(Record):
    """What two cards make of one table."""

    groups: int
    """The groups of two or more rows."""
    unshared_rows: int
    """The rows that only one card prices, which are left out."""
    unpriced_rows: int
    """The rows that neither prices."""
    mean_change: float | None
    """The mean size of the relative change in a row's predicted time."""
    regret: list[float] | None
    """The regret of the old card and the new, among the rows whose times the table has."""
    error: list[float] | None
    """Their mean errors on those rows."""
    changed: list[WinnerChange]
    """The groups whose winner changed, the costliest first."""


@dataclass(frozen=True, repr=False)
class Diff(Record):
    """How a new card differs from an old one. A list of two has the old card's value first."""

    equivalent: bool
    """Whether no score is clearly worse, and no figure or prediction really moved."""
    names: list[str]
    """The cards' names."""
    inputs_changed: list[str]
    """Which of `runs`, `model` and `settings` they were not both made from."""
    runs: list[int]
    """The runs behind each."""
    tolerance: float
    """The relative change in a figure that is passed over."""
    has_intervals: list[bool]
    """Whether each has intervals."""
    has_correction: list[bool]
    """Whether each has a correction."""
    coefficients: list[FigureChange]
    """Every coefficient of either."""
    hardware: list[FigureChange]
    """Every hardware figure of either."""
    metrics: list[MetricChange]
    """Every score of either."""
    grades: list[str]
    """The grade of each one's verdict."""
    regressions: list[Regression]
    """The scores that are clearly worse in the new card."""
    predictions: TimeChange | None
    """How far the predicted times changed."""
    can_price: list[bool]
    """Whether each has a formula. A card of your own code has none."""
    kinds: dict[str, Diff]
    """Where either card is joint, the comparison of each kind of runs that both have."""
    kinds_lost: list[str]
    """The kinds that only the old card has."""
    kinds_gained: list[str]
    """Those that only the new one has."""
    tables_left_out: list[str]
    """The tables of `on=` that are of no kind that both have."""
    winners: Winners | None
    """What became of the winners of `on=`."""
    text: str
    """What the command prints."""
    markdown: str
    """The same for a pull request."""

    def __repr__(self) -> str:
        return in_python(self.text).rstrip()


@dataclass(frozen=True, repr=False)
class MarkedNumber(Record):
    """A number that is marked `calibrate: EXPR`."""

    file: str
    """Its file."""
    line: int
    """Its line, from 1."""
    expression: str
    """What its mark asks for."""
    old: str
    """The literal that the file had."""
    new: str | None
    """The literal for the card's value; None where the number was left as it is."""
    doubt: str | None
    """Why the runs do not determine the value, if they do not."""


@dataclass(frozen=True, repr=False)
class Applied(Record):
    """What `apply` did. It is true unless `check=True` found a file out of date."""

    digest: str
    """The card's digest."""
    up_to_date: bool
    """Whether the files needed no change."""
    written: bool
    """Whether they were changed."""
    numbers: list[MarkedNumber]
    """Each marked number, in the order of the files."""
    warnings: list[str]
    """What to know of the card, and the files that have no mark."""
    text: str
    """What the command prints."""

    def __bool__(self) -> bool:
        return self.up_to_date or self.written

    def __repr__(self) -> str:
        return in_python(self.text).rstrip()
