"""The values of a sweep, as the library takes them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from ._errors import Error
from ._options import assignments
from ._tables import is_column

SweptValues: TypeAlias = Mapping[str, Iterable[float | str] | float | str] | Sequence[str] | str
"""Each name's numbers or expressions, or text as the flag has it: `"bandwidth=1,2,4"`."""


def value_lists(sweep: SweptValues) -> list[tuple[str, str]]:
    """Each name, with its values between commas."""
    if isinstance(sweep, Mapping):
        return [(str(name), _joined(name, values)) for name, values in sweep.items()]
    if not all(isinstance(text, str) and "=" in text for text in (sweep if is_column(sweep) else [sweep])):
        raise Error("`sweep=` does not name what to sweep", 'Give a dict, such as {"bandwidth": [1e11, 2e11]}.')
    return assignments("sweep", sweep)


def _joined(name: str, values: Iterable[float | str] | float | str) -> str:
    each = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return ",".join(assignments("sweep", {name: value})[0][1] for value in each)
