"""One line of progress, in a terminal or a notebook."""

import shutil
import sys
import time
from typing import Any

# A call that ends sooner shows nothing.
_DELAY_SECONDS = 0.5
_REFRESH_SECONDS = 0.2
_BAR_CELLS = 20


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class ProgressLine:
    """`wanted` is True to show it always, False never, and None only in a terminal or a notebook."""

    def __init__(self, wanted: bool | None) -> None:
        self.is_on = bool(sys.stderr and sys.stderr.isatty()) or _in_notebook() if wanted is None else wanted
        self._due = time.monotonic() + (0.0 if wanted else _DELAY_SECONDS)
        self._shown = ""
        self._display: Any = None

    def show(self, stage: str, done: int, steps: int, detail: str = "") -> None:
        if not self.is_on or not stage or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _REFRESH_SECONDS
        filled = _BAR_CELLS * min(done, steps) // max(steps, 1)
        self._write(f"{stage} [{'#' * filled:<{_BAR_CELLS}}] {done}/{steps} {detail}".rstrip())

    def clear(self) -> None:
        self._write("")

    def _write(self, text: str) -> None:
        if text == self._shown:
            return
        if not _in_notebook():
            width = shutil.get_terminal_size().columns - 1
            sys.stderr.write("\r" + text.ljust(len(self._shown))[:width] + ("" if text else "\r"))
            sys.stderr.flush()
        elif self._display is None:
            self._display = sys.modules["IPython.display"].display({"text/plain": text}, raw=True, display_id=True)
        else:
            self._display.update({"text/plain": text}, raw=True)
        self._shown = text
