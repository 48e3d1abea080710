"""What a worker runs for one candidate. It needs only the standard library, and never raises for the simulator."""

import datetime
import numbers
import signal
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import Any

Simulator = Callable[[dict[str, Any]], Any]
# A status of `ok`, `failed` or `timeout`; the results as text, by column; why it failed; and the details of that.
Outcome = tuple[str, list[tuple[str, str]], str, str]


class _OutOfTime(BaseException):
    """It passes through a simulator's `except Exception`."""


def run(simulate: Simulator, row: dict[str, Any], column: str, timeout: float | None) -> Outcome:
    try:
        result = simulate(row) if timeout is None else _within(timeout, lambda: simulate(row))
        results = result if isinstance(result, Mapping) else {column: result}
        if result is None:
            return "failed", [], "it returned None", ""
        return "ok", [(str(name), _text(cell)) for name, cell in results.items()], "", ""
    except _OutOfTime:
        return "timeout", [], f"it took over {timeout:g} s", ""
    except (Exception, SystemExit) as error:  # noqa: BLE001 - whatever the simulator raises is its run's failure.
        first_line = str(error).partition("\n")[0][:200]
        why = f"it raised {type(error).__name__}: {first_line}"
        return status_of(error), [], why, traceback.format_exc() + _output_of(error)


def status_of(error: BaseException) -> str:
    """How a run that raised this is stored. Each library has a class of its own for a timeout."""
    return "timeout" if "timeout" in type(error).__name__.lower() else "failed"


def receive(simulate: Simulator) -> None:
    """Shows that a worker can be reached, and can load the simulator."""


def _text(cell: Any) -> str:
    cell = cell.item() if hasattr(cell, "item") else cell
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, bool):
        return str(cell).lower()
    is_fraction = isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral)
    return repr(float(cell)) if is_fraction else "" if cell is None else str(cell)


def _output_of(error: BaseException) -> str:
    """The end of what a failed subprocess printed, which its traceback leaves out."""
    streams = (getattr(error, name, None) for name in ("stdout", "stderr"))
    texts = (one.decode(errors="replace") if isinstance(one, bytes) else one for one in streams)
    return "".join(line + "\n" for text in texts if isinstance(text, str) for line in text.splitlines()[-20:])


def _within(seconds: float, work: Callable[[], Any]) -> Any:
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "setitimer"):
        return _on_a_thread(seconds, work)

    def expire(number: int, frame: object) -> None:
        raise _OutOfTime

    before = signal.signal(signal.SIGALRM, expire)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        return work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if before is None else before)


def _on_a_thread(seconds: float, work: Callable[[], Any]) -> Any:
    """Python cannot end a thread, so one that takes too long is left to finish unheard."""
    ending: list[tuple[Any, BaseException | None]] = []

    def attempt() -> None:
        try:
            ending.append((work(), None))
        except BaseException as error:  # noqa: BLE001 - it is raised again below.
            ending.append((None, error))

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    result, error = ending[0] if ending else (None, _OutOfTime())
    if error is not None:
        raise error
    return result
