"""Read-only objects made from the library's JSON."""

import dataclasses
import functools
import itertools
import types
import typing
from collections.abc import Callable
from typing import Any, TypeVar

R = TypeVar("R", bound="Record")

# A `repr` shows this many items of a list or dict, and goes this many levels deep.
_SHOWN_ITEMS, _SHOWN_LEVELS = 6, 2
# Attributes whose keys are keywords of Python.
_KEYS = {"start_from": "from", "from_": "from"}


@dataclasses.dataclass(frozen=True, repr=False)
class Record:
    """Its fields are attributes, and cannot be set."""

    def __repr__(self) -> str:
        return _brief(self, _SHOWN_LEVELS)


def _brief(value: object, levels: int) -> str:
    """Below the last of `levels`, it leaves out what a record, list or dict holds."""
    if isinstance(value, Record):
        values = ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
        shown = (f"{name}={_brief(item, levels - 1)}" for name, item in values if item not in (None, [], {}))
        return f"{type(value).__name__}({', '.join(shown) if levels else '...'})"
    if not isinstance(value, list | dict):
        return f"{value:.6g}" if isinstance(value, float) else repr(value)
    if isinstance(value, dict):
        items, brackets = (f"{key!r}: {_brief(item, levels - 1)}" for key, item in value.items()), "{}"
    else:
        items, brackets = (_brief(item, levels - 1) for item in value), "[]"
    if not levels:
        return "...".join(brackets)
    more = [f"... {len(value) - _SHOWN_ITEMS} more"] if len(value) > _SHOWN_ITEMS else []
    return brackets[0] + ", ".join([*itertools.islice(items, _SHOWN_ITEMS), *more]) + brackets[1]


_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def decode(record: type[R], fields: dict[str, Any]) -> R:
    return record(**{name: _decoded(hint, fields.get(_KEYS.get(name, name))) for name, hint in _hints(record).items()})


def _decoded(hint: Any, value: Any) -> Any:
    """JSON leaves out an empty list or dict, and a flag that is false."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is list:
        return [_decoded(arguments[0], item) for item in value or []]
    if origin is dict:
        return {key: _decoded(arguments[1], item) for key, item in (value or {}).items()}
    if origin in (types.UnionType, typing.Union) and len(arguments) == 2 and arguments[1] is types.NoneType:
        return None if value is None else _decoded(arguments[0], value)
    if origin is None and isinstance(hint, type) and issubclass(hint, Record):
        return decode(hint, value)
    return bool(value) if hint is bool else value
