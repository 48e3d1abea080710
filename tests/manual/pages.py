"""The repository's files, and the parts of a Markdown page."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
INLINE_CODE = re.compile(r"``.+?``|`[^`]+`")


@dataclass(frozen=True)
class Block:
    """A fenced block of code."""

    language: str
    code: str


def tracked_files() -> list[Path]:
    """The files that a clean checkout has, as paths from the root."""
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return [Path(name) for name in listing.split("\0") if (ROOT / name).is_file()]


def blocks(page: Path) -> list[Block]:
    return [Block(language, code) for language, code in FENCE.findall((ROOT / page).read_text())]


def prose(page: Path) -> str:
    """A page without its fenced blocks."""
    return FENCE.sub("", (ROOT / page).read_text())
