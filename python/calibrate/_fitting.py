"""What follows any fit: its files, its warnings and its gate."""

from pathlib import Path
from typing import Any

from . import _native
from ._call import Call, warn_of
from ._card import Card
from ._errors import Error, warn
from ._options import PathLike, path_of
from ._wording import in_python


class GateFailed(Error):
    """A card was fitted, and fails `fail_on=`, `max_regret=`, `max_error=` or its manifest's `[gate]`."""

    card: Card
    """The card. It was written all the same, if that was asked for."""
    failures: list[str]
    """A sentence for each limit that it fails."""
    runs: Any
    """From `measure`, the runs that it made; otherwise None."""
    best: Any
    """From `measure`, each group's fastest run; otherwise None."""

    def __init__(self, card: Card, failures: list[str]) -> None:
        super().__init__("the card fails its gate: " + " ".join(failures), "This error's `card` has it.", kind="card")
        self.card, self.failures, self.runs, self.best = card, failures, None, None

    def __reduce__(self) -> tuple[Any, ...]:
        return GateFailed, (self.card, self.failures), self.__dict__


def finish(
    native: _native.Card, reading: _native.Reading, call: Call, fits: PathLike | None, reports: PathLike | None
) -> Card:
    card = Card(native)
    if fits is not None and reports is not None:
        native.publish(path_of("fits", fits), path_of("reports", reports), call)
    elif fits is not None:
        card.save(Path(path_of("fits", fits), f"{card.name}.json"))
    elif reports is not None:
        card._save_report(Path(path_of("reports", reports), card.name))
    warn_of(native.warnings()[0])
    failures, doubts = native.gate(reading)
    for doubt in doubts:
        warn(doubt)
    if failures:
        raise GateFailed(card, [in_python(failure) for failure in failures])
    return card
