"""Checks that every relative link in the repository's Markdown leads to a file, and to a heading if it names one."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pages import INLINE_CODE, prose, tracked_files

LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)")
# `calibrate init` writes this beside its copy of `starter/credit.md`.
WRITTEN_BY_INIT = {Path("starter/LICENSE")}


def anchors(page: Path) -> Iterator[str]:
    """The anchors of a page's headings, as GitHub makes them."""
    seen: Counter[str] = Counter()
    for heading in re.findall(r"^#+ +(.+?) *$", prose(page), re.MULTILINE):
        anchor = re.sub(r"[^\w\- ]", "", LINK.sub("", heading).lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links(page: Path, known: set[Path]) -> Iterator[str]:
    for link in LINK.findall(INLINE_CODE.sub("", prose(page))):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = Path(os.path.normpath(page.parent / unquote(url.path))) if url.path else page
        if target not in known:
            yield f"{page}: {link} leads to no tracked file"
        elif url.fragment and target.suffix == ".md" and unquote(url.fragment) not in anchors(target):
            yield f"{page}: {link} leads to no heading"


def main() -> None:
    files = tracked_files()
    known = {*files, *(folder for file in files for folder in file.parents)}
    pages = [file for file in files if file.suffix == ".md"]
    faults = [fault for page in pages for fault in broken_links(page, known | WRITTEN_BY_INIT)]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
