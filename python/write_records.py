"""Prints calibrate/records.py, the classes of a card's fields, from the card's JSON Schema.

python python/write_records.py | ruff format --stdin-filename records.py > python/calibrate/records.py
"""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

SCHEMA = json.loads((Path(__file__).parent.parent / "schemas" / "card.schema.json").read_text())
PLAIN = {"string": "str", "number": "float", "integer": "int", "boolean": "bool", "null": "None"}
RENAMED = {"Card": "CardFields", "CardVerdict": "Verdict", "from": "start_from"}
HEADER = '''"""The parts of a card. Written from the card's JSON Schema by write_records.py; do not edit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from ._record import Record
'''


def hint(schema: dict[str, Any], used: list[str]) -> str:
    """The type of a value. It adds the classes that it names to `used`."""
    if "$ref" in schema:
        name = schema["$ref"].rsplit("/", 1)[1]
        if "properties" not in SCHEMA["$defs"][name]:
            return hint(SCHEMA["$defs"][name], used)
        if name not in used:
            used.append(name)
        return RENAMED.get(name, name)
    choices = schema.get("oneOf") or schema.get("anyOf") or []
    if choices and all("const" in choice for choice in choices):
        return f"Literal[{', '.join(json.dumps(choice['const']) for choice in choices)}]"
    if choices:
        return " | ".join(dict.fromkeys(hint(choice, used) for choice in choices))
    if isinstance(schema["type"], list):
        return " | ".join(hint(schema | {"type": one}, used) for one in schema["type"])
    if schema["type"] == "array":
        return f"list[{hint(schema['items'], used) if 'items' in schema else 'Any'}]"
    if schema["type"] == "object":
        values = schema.get("additionalProperties")
        return f"dict[str, {hint(values, used) if isinstance(values, dict) else 'Any'}]"
    return PLAIN[schema["type"]]


def docstring(schema: dict[str, Any]) -> list[str]:
    text = re.sub(r"\[(`[^`]*`)\](\([^)]*\))?", r"\1", schema.get("description", "")).replace('"', "'")
    text = text.replace("\\", "\\\\")
    return textwrap.wrap(f'"""{text}"""', 116, initial_indent="    ", subsequent_indent="    ") if text else []


def source() -> str:
    lines, used = [HEADER], ["Card"]
    for name in used:
        schema = SCHEMA["$defs"].get(name, SCHEMA)
        lines += ["", "@dataclass(frozen=True, repr=False)", f"class {RENAMED.get(name, name)}(Record):"]
        lines += [*docstring(schema), ""]
        for key, field in schema["properties"].items():
            if not field.get("writeOnly"):
                lines += [f"    {RENAMED.get(key, key)}: {hint(field, used)}", *docstring(field)]
    return "\n".join(lines)


if __name__ == "__main__":
    print(source())
