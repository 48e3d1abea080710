"""A small decision tree as source, or the few choices to keep. The fields are those of the command's `--json`."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from . import _native
from ._call import Call
from ._errors import warn
from ._options import RunsOptions, count
from ._record import Record, decode
from ._tables import TableLike

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, repr=False)
class Score(Record):
    """How one way to choose does on held-out problems."""

    regret: float
    """The mean of its time over the best, less 1. The card gives the time of what was not measured."""
    measured_regret: float
    """The same by measurements alone: its first choice that was measured, against the best that was."""
    worst_regret: float
    """The greatest of those on any one problem, in any split."""
    predicted: int
    """The problems on which its pick has only a predicted time."""
    fell_back: int
    """Those on which its first pick failed or is not known to run, so that a fallback was scored."""


@dataclass(frozen=True, repr=False)
class AgainstDefault(Record):
    """The problems that have one default, by measurements alone."""

    problems: int
    """How many they are."""
    regret: float
    """The default's regret on them."""
    chooser: float
    """The chooser's on the same ones."""


@dataclass(frozen=True, repr=False)
class HeldOut(Record):
    """Scores on problems that played no part in the tree, its size or the card behind it."""

    problems: int
    """The problems that were scored."""
    splits: int
    """The ways that they were divided into folds."""
    chooser: Score
    """The tree, or the best of the kept choices."""
    best_single: Score
    """The one choice that was best on the other problems."""
    card: Score
    """The choice that the full card predicts fastest."""
    default: AgainstDefault | None
    """The default, where the runs mark one."""


@dataclass(frozen=True, repr=False)
class Chooser(Record):
    """What `chooser` made, and how well it chooses."""

    name: str
    """The data set's name."""
    group: list[str]
    """The columns that describe a problem."""
    choice: str
    """The column whose value is chosen."""
    problems: int
    """The problems on which some choice ran."""
    choices: int
    """The values that ran on some problem."""
    leaves: int | None
    """The tree's leaves."""
    kept: list[str] | None
    """The values to keep, each the one that adds most to those before it."""
    fitted_regret: float
    """The mean regret on the very problems that it was made from, which flatters it."""
    held_out: HeldOut | None
    """The scores, unless it was `quick`."""
    notes: list[str]
    """What was left out or assumed."""
    source: str
    """The tree's source, or the values to keep as CSV."""
    text: str
    """The figures, as the command prints them."""

    def __repr__(self) -> str:
        return self.text.rstrip()


def chooser(
    runs: TableLike,
    *,
    choice: str,
    to: Literal["rust", "c", "python"] | None = None,
    leaves: int = _native.LEAVES,
    keep: int | None = None,
    name: str | None = None,
    kind: str | None = None,
    **options: Unpack[RunsOptions],
) -> Chooser:
    """Learns a tree of up to `leaves` leaves that picks a value of the column `choice` from the columns of `group`.

    The result's `source` defines `choose` in the language `to`. With `keep`, it finds instead that many values whose
    best is fastest over all the problems, as `kept`. Other options are those of `fit`.
    """
    wanted = choice, to, count("leaves", leaves), None if keep is None else count("keep", keep)
    with Call("chooser", options, RunsOptions) as call:
        fields, text = _native.chooser(call.runs("runs", runs), name, kind, call.reading(), wanted, call)
    made = decode(Chooser, json.loads(fields) | {"text": text})
    for note in made.notes:
        warn(note)
    return made
