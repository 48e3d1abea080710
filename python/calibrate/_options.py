"""Keyword arguments. Each is named as a flag is, and reaches the library as a key of a manifest."""

import difflib
import numbers
import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from . import _native, records
from ._columns import seconds_of
from ._errors import Error

PathLike: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]
Expressions: TypeAlias = Mapping[str, str | float | bool] | Names
ModelLike: TypeAlias = PathLike | Mapping[str, Any] | records.StoredModel


class RunningOptions(TypedDict, total=False):
    threads: int | None
    progress: bool | None


class MappingOptions(RunningOptions, total=False):
    columns: Expressions | None
    column: Expressions | None
    decimal: Literal["point", "comma"] | None
    header: Names | None
    rows_at: str | None
    join: Any


class PredictOptions(MappingOptions, total=False):
    valid: str | None
    where: str | None


class DiffOptions(PredictOptions, total=False):
    manifest: PathLike | Mapping[str, Any] | None
    rows: str | None


class ReadingOptions(DiffOptions, total=False):
    model: ModelLike | Sequence[ModelLike] | None
    joint: bool | None
    observed: Mapping[str, str] | Names | None
    measured: str | None
    group: Names | None
    chip: str | None
    totals: Any
    by: str | None
    weight: str | None
    problem: Names | None
    id: Names | None
    default: str | None
    default_column: str | None
    inputs: Names | None
    ignore: Names | None
    fix: Mapping[str, float] | Names | None
    coefficients: Mapping[str, Mapping[str, float]] | None
    tables: Names | None
    pivot: Mapping[str, Names] | None
    templates: Mapping[str, Mapping[str, Names]] | None
    sections: Mapping[str, str] | None
    defaults: Mapping[str, str | float | bool] | None
    source: str | None
    provenance: Literal["Measured", "Modeled"] | None


class SettingOptions(TypedDict, total=False):
    rank_weight: float | None
    tie: float | None
    loss: Literal["robust", "log", "squared"] | None
    prior_weight: float | None
    seed: int | None
    starts: int | None
    splits: int | None
    resamples: int | None
    quick: bool | None
    correct: bool | None
    time_limit: bool | None


class GateOptions(TypedDict, total=False):
    fail_on: Literal["check", "reject"] | None
    max_regret: float | None
    max_error: float | None


class CheckOptions(ReadingOptions, SettingOptions, total=False):
    allow_column: Names | None


class RunsOptions(ReadingOptions, SettingOptions, total=False):
    allow: Names | None


class FitOptions(RunsOptions, GateOptions, total=False):
    pass


# `price` and `predict` call their table `rows`, and `check` has an `allow` of its own.
_MANIFEST_KEYS = {"column": "columns", "allow_column": "allow", "rows_at": "rows", "default": "default_column"}
_MAX_THREADS = 1024
MAX_JOBS = 1024
_EXPRESSION = "An expression is text, such as 'm > 64'."
_TEXT_REMEDIES = {
    "where": f"{_EXPRESSION} With a mask, filter the table itself.",
    "valid": _EXPRESSION,
    "measured": "Give the name of the column of times.",
    "default_column": "Give the name of the column that marks each group's default.",
}


def check_names(call: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            near = ["start_from"] if name.strip("_") == "from" else difflib.get_close_matches(name, known, 1)
            hint = f"; did you mean `{near[0]}`?" if near else ""
            raise TypeError(f"{call}() got an unexpected keyword argument `{name}`{hint}")


def count(name: str, value: object, least: int = 1, most: int = 2**53) -> int:
    """A whole number within its limits."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        limits = f"{least} or more" if most == 2**53 else f"from {least} to {most}"
        raise Error(f"`{name}=` is {value!r}", f"Give a whole number, {limits}.")
    return int(value)


def seconds(name: str, value: object) -> float:
    value = value if (duration := seconds_of(value)) is None else duration
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) < 1e9:
        raise Error(f"`{name}=` is {value!r}", "Give a number of seconds, or None for no limit.")
    return float(value)


def timeout_of(value: object) -> float | None:
    limit = None if value is None else seconds("timeout", value)
    if limit == 0:
        raise Error("`timeout=` is 0", "Give a number of seconds, or None for no limit.")
    return limit


def listed(value: Any) -> list[Any]:
    """The values of a flag that repeats."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def threads_of(options: Mapping[str, Any]) -> int:
    return count("threads", options.get("threads") or 0, 0, _MAX_THREADS)


def is_argument(origin: str | None) -> bool:
    """Whether the file that an error names is text that was made of an argument, whose lines mean nothing."""
    return origin is not None and origin.startswith("`") and origin.endswith("=`")


def key_at(origin: str, line: int, options: Mapping[str, Any]) -> str | None:
    """The key of a model's dict that such a line was made of, as `coefficients.rate.prior`."""
    value = _models(options.get("model")).get(origin)
    if not isinstance(value, Mapping):
        return None
    text, _ = _model_text(origin, value) or ("", "")
    keys: list[str] = []
    for before in reversed(text.splitlines()[:line]):
        if heading := re.fullmatch(r"\[+(.*?)\]+", before):
            return ".".join([heading[1], *keys])
        if not keys and (key := re.match(r'("[^"]*"|[\w-]+) = ', before)):
            keys.append(key[1])
    return ".".join(keys) or None


def reading_of(
    options: Mapping[str, Any], join: list[_native.Table | str], totals: _native.Table | str | None
) -> _native.Reading:
    """`join` and `totals` are the tables of those two options."""
    given = {name: value for name, value in options.items() if value is not None and name not in ("join", "totals")}
    flags, path = [], None
    manifest = given.pop("manifest", None)
    if isinstance(manifest, Mapping):
        flags.append(_plain("manifest", manifest))
    elif manifest is not None:
        path = path_of("manifest", manifest)
    models = _models(given.pop("model", None))
    texts = [_model_text(origin, model) for origin, model in models.items()]
    if names := [text[1] if text else model for text, model in zip(texts, models.values(), strict=True)]:
        flags.append(_plain("model", {"model": names[0], "models": names[1:]}))
    for name, value in given.items():
        if name not in RunningOptions.__annotations__:
            flags.append(_plain(name, _manifest_entry(name, value)))
    return _native.Reading(flags, list(filter(None, texts)), path, join, totals)


def _models(given: object) -> dict[str, Any]:
    """Each model, by what an error calls its argument."""
    if isinstance(given, list | tuple):
        return {f"`model[{index}]=`": model for index, model in enumerate(given)}
    return {} if given is None else {"`model=`": given}


def path_of(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise Error(f"`{name}=` is of type `{type(value).__name__}`", "Give a path.")
    return os.path.expanduser(value)


def _model_text(argument: str, model: object) -> tuple[str, str] | None:
    """The text and origin of a model that is in no file."""
    if isinstance(model, Mapping):
        keys, origin = _plain(argument.strip("`="), {"format": 1, "name": "model", **model})
        return _native.Reading.model_text(keys), origin
    if isinstance(model, records.CardFields):
        raise Error("`model=` is a card", "Give its `.model`. To start from its constants too, use `start_from=`.")
    place = "" if argument == "`model=`" else f" in `{argument.strip('`=')}`"
    if isinstance(model, records.StoredModel):
        return "".join(line + "\n" for line in model.file), f"the card's model{place}"
    return (model, f"the model's text{place}") if isinstance(model, str) and "\n" in model else None


def _manifest_entry(name: str, value: Any) -> dict[str, Any]:
    key = _MANIFEST_KEYS.get(name, name)
    if key in _TEXT_REMEDIES and not isinstance(value, str):
        raise Error(f"`{name}=` is of type `{type(value).__name__}`", _TEXT_REMEDIES[key])
    if key in ("group", "problem", "id", "inputs") and isinstance(value, str):
        value = [part.strip() for part in value.split(",") if part.strip()]
    elif key in ("ignore", "allow") and isinstance(value, str):
        value = [value]
    elif key in ("columns", "fix", "observed") and not isinstance(value, Mapping):
        value = dict(_assignment(name, text) for text in listed(value))
    if key in SettingOptions.__annotations__:
        return {"fit": {key: value}}
    return {"gate": {key: value}} if key in GateOptions.__annotations__ else {key: value}


def assignments(name: str, given: Expressions | None) -> list[tuple[str, str]]:
    """Names and their expressions, from a dict or as the flag has them."""
    if given is None:
        return []
    pairs = list(given.items() if isinstance(given, Mapping) else (_assignment(name, text) for text in listed(given)))
    for key, value in pairs:
        if not isinstance(value, str | numbers.Real):
            raise Error(f"`{name}=` has {value!r} for `{key}`", "Give a number, or an expression as text.")
    return [(str(key), value if isinstance(value, str) else repr(float(value))) for key, value in pairs]


def _assignment(keyword: str, text: object) -> tuple[str, str | float]:
    """Reads `name=value`, as the flag has it."""
    name, sign, value = str(text).partition("=")
    try:
        if sign:
            return name.strip(), float(value) if keyword == "fix" else value.strip()
    except ValueError:
        pass
    examples = {"fix": '{"flops": 1e13}', "set": '{"flops": 1e13}', "observed": '{"busy_math": "math"}'}
    example = examples.get(keyword, '{"seconds": "ms * 1e-3"}')
    raise Error(f"`{keyword}=` has {text!r}", f"Give a dict, such as {example}.")


def _plain(keyword: str, keys: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """The keys as plain numbers, text, lists and dicts, and what an error calls them."""
    origin = f"`{keyword}=`"

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            return float(value)
        if isinstance(value, str | int | float):
            return value
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Mapping):
            return {str(key): plain(item) for key, item in value.items() if item is not None}
        if is_list(value):
            return [plain(item) for item in (sorted(value) if isinstance(value, set | frozenset) else value)]
        remedy = f"Use numbers, text, lists and dicts. {_EXPRESSION}"
        raise Error(f"it holds a `{type(value).__name__}`", remedy, file=origin)

    def is_list(value: Any) -> bool:
        return isinstance(value, Collection) and not isinstance(value, bytes) and getattr(value, "ndim", 1) == 1

    return plain(keys), origin
