"""What a worker runs for one candidate. It needs only the standard library, and never raises for the simulator."""

import datetime
import fractions
import numbers
import re
import signal
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import Any

Simulator = Callable[[dict[str, Any]], Any]
# A status of `ok`, `failed`, `timeout` or `preempted`; the results as text, by column; why it failed; and the details.
Outcome = tuple[str, list[tuple[str, str]], str, str]

# What Dask, Ray, submitit and the standard library call a job that was taken away, or whose worker was.
_LOST = re.compile(
    r"Preempt|Cancell?ed|KilledWorker|BrokenExecutor|UncompletedJob|CommClosed|ObjectLost|RayActorError"
    r"|(Worker|Node|Actor|Owner|Raylet)(Crashed|Died|Lost)"
)
# What a scheduler sends to end a job, or to warn that it will.
_SENT = [
    getattr(signal, f"SIG{name}") for name in ("HUP", "KILL", "TERM", "USR1", "USR2") if hasattr(signal, f"SIG{name}")
]

# The seconds in each of NumPy's units of time.
_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60} | {
    unit: fractions.Fraction(1, 1000**step) for step, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])
}


class OutOfTime(BaseException):
    """It passes through a simulator's `except Exception`."""


def run(simulate: Simulator, row: dict[str, Any], column: str, timeout: float | None) -> Outcome:
    try:
        result = within(timeout, lambda: simulate(row))
        results = result if isinstance(result, Mapping) else {column: result}
        if result is None:
            return "failed", [], "it returned None", ""
        return "ok", [(str(name), _text(cell)) for name, cell in results.items()], "", ""
    except OutOfTime:
        return "timeout", [], f"it took over {timeout:g} s", ""
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # noqa: BLE001 - whatever else the simulator raises is its run's outcome.
        first_line = str(error).partition("\n")[0][:200]
        why = f"it raised {type(error).__name__}: {first_line}"
        return status_of(error), [], why, traceback.format_exc() + _output_of(error)


def status_of(error: BaseException) -> str:
    """What became of a run that raised this. Each library has classes of its own, so it goes by their names."""
    code = getattr(error, "returncode", None)
    was_signalled = isinstance(code, int) and (-code in _SENT or code - 128 in _SENT)
    if (
        was_signalled
        or _is_from_signal_handler(error)
        or any(_LOST.search(one.__name__) for one in type(error).__mro__)
    ):
        return "preempted"
    return "timeout" if "timeout" in type(error).__name__.lower() else "failed"


def _is_from_signal_handler(error: BaseException) -> bool:
    """A worker that is told to end often raises `SystemExit` in whatever it was running."""
    handlers = {getattr(signal.getsignal(number), "__code__", None) for number in _SENT}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))


def receive(simulate: Simulator) -> None:
    """Shows that a worker can be reached, and can load the simulator."""


def in_seconds(cell: Any) -> Any:
    """A duration of any kind and resolution as its seconds, with NaN for NaT. Anything else is left as it is."""
    # A pandas Timedelta's own `total_seconds` drops its nanoseconds.
    cell = cell.to_timedelta64() if hasattr(cell, "to_timedelta64") else cell
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    dtype = getattr(cell, "dtype", None)
    if getattr(dtype, "kind", None) != "m" or cell.size != 1:
        return float("nan") if type(cell).__name__ == "NaTType" else cell
    # NumPy cannot divide by a second in its finest units, and its counts are exact in their own.
    found = re.search(r"\[(\d*)(\w+)\]", str(dtype))
    if found is None or found[2] not in _SECONDS or (cell != cell).item():  # noqa: PLR0124 - only NaT differs from itself.
        return float("nan")
    return float(cell.astype("int64").item() * int(found[1] or 1) * _SECONDS[found[2]])


def _text(cell: Any) -> str:
    cell = in_seconds(cell)
    cell = cell.item() if hasattr(cell, "item") else cell
    if isinstance(cell, bool):
        return str(cell).lower()
    is_fraction = isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral)
    return repr(float(cell)) if is_fraction else "" if cell is None else str(cell)


def _output_of(error: BaseException) -> str:
    """The end of what a failed subprocess printed, which its traceback leaves out."""
    streams = (getattr(error, name, None) for name in ("stdout", "stderr"))
    texts = (one.decode(errors="replace") if isinstance(one, bytes) else one for one in streams)
    return "".join(line + "\n" for text in texts if isinstance(text, str) for line in text.splitlines()[-20:])


def within(seconds: float | None, work: Callable[[], Any]) -> Any:
    if seconds is None:
        return work()
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "setitimer"):
        return _on_a_thread(seconds, work)

    def expire(number: int, frame: object) -> None:
        raise OutOfTime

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
    result, error = ending[0] if ending else (None, OutOfTime())
    if error is not None:
        raise error
    return result
