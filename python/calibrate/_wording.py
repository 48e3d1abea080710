"""The library's messages name the command's flags. This puts them into Python's words."""

import json
import re
from collections.abc import Callable

# Only these are replaced, since a message may quote a cell that looks like a flag.
_FLAGS = (
    "allow|budget|by|chip|choice|column|correct|decimal|default|fix|for|from|goal|group|header|ignore|inputs|jobs"
    "|join|keep|kind|leaves|max-error|max-regret|max-terms|measured|model|observed|on|precision|prior-weight"
    "|rank-weight|resamples|rows|runs|splits|starts|threads|tie|timeout|to|top|totals|weight|where"
)
_RENAMED = {"from": "start_from", "for": "for_", "column": "columns", "rows": "rows_at"}


def _keyword(flag: str) -> str:
    return _RENAMED.get(flag, flag.replace("-", "_"))


def _unquoted(word: str) -> str:
    """The text of one argument of a shell's command."""
    return word[1:-1].replace("'\\''", "'") if word.startswith("'") else word


def _with_value(found: re.Match[str]) -> str:
    flag, value = found[1], found[2] or ""
    is_placeholder = value == "" or value.isupper() and value.isalpha()
    shown = "" if is_placeholder else value if value.startswith('"') else f'"{_unquoted(value)}"'
    return f"`{_keyword(flag)}={shown}`"


def _mappings(found: re.Match[str]) -> str:
    pairs = (pair.strip().rsplit("=", 1) for pair in found[0].split("--column ")[1:])
    return "columns=" + json.dumps(dict(pairs), ensure_ascii=False)


_RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"calibrate fit \S+ --measured (\S+) \[--group A,B\]", r'calibrate.fit(runs, measured="\1", group=["a", "b"])'),
    (r"(?<=rite elsewhere) with `--(fits|reports) DIR`( and `--reports DIR`)?", ""),
    (r"`--header A,B,C`", '`header=["a", "b", "c"]`'),
    (r"`calibrate fit RUNS --model FILE -- COMMAND`", "`predict=`"),
    (r"--model FILE", "`model=`"),
    (r"(?<=headers: )--column .*", _mappings),
    (r"--measured cost --column (.*?)\.(?= If|$)", lambda found: f'measured="cost", columns={_unquoted(found[1])!r}.'),
    (r"--default (\w+) --column (.*)\.$", lambda found: f'default="{found[1]}", columns={_unquoted(found[2])!r}.'),
    (r"--where (.*?)\.(?= [A-Z]|$)", lambda found: f"`where={_unquoted(found[1])!r}`."),
    (r"`--joint`", "`joint=True`"),
    (r"`--correct`", "`correct=True`"),
    (r"`--time-limit=false`", "`time_limit=False`"),
    (r"`--model-columns`", "`model_columns=True`"),
    (r"`(predict )?--best`", "`predict(rows, best=True)`"),
    (r"`predict --no-correction`|`Card::without_correction`", "`card.without_correction()`"),
    (r"another `calibrate measure` is using", "another `Search` or `measure` is using"),
    (r"Wait for it, or give this one", "`close()` that search, or wait for it to end, or give this one"),
    (r"\brows row (?=\d)", "row "),
    (r"`predict --set`", "`set=`"),
    (r"`--quick`", "`quick=True`"),
    (r"`calibrate fit --fix`", "`fix=`"),
    (r"`calibrate (apply|drift|export|fit|measure|propose|suggest)`", r"`calibrate.\1`"),
    (r"Build or install calibrate with `--features \S+`", "Read it with pandas, polars or pyarrow, and give that"),
    (r"`curl -d` does that, and `--data-binary` does not", "give each run a line of its own"),
    (r"(Correct|in) the flag\b", r"\1 the argument"),
    (r",? or take another number with `--time`", ""),
    (rf"`--({_FLAGS})(?: ([^`]+))?`", _with_value),
]


def in_python(text: str) -> str:
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    return text


# An argument is read as a file's values are, by a reader that speaks of TOML's and Rust's types.
_ARGUMENT_RULES = [
    (r"Correct the file\b", "Correct the argument"),
    (r"\b(u64|u32|usize)\b", "a whole number, 0 or more"),
    (r"\bf64\b", "a number"),
    (r"(type:|expected a) sequence\b", r"\1 list"),
    (r"(type:|expected a) (map|table)\b", r"\1 dict"),
    (r"\{ (\w+) = (\S+) \}", r'{"\1": \2}'),
    (r"unknown variant\b", "unknown value"),
]


def of_argument(text: str) -> str:
    for pattern, replacement in _ARGUMENT_RULES:
        text = re.sub(pattern, replacement, text)
    return text
