import multiprocessing
import signal
import subprocess
import sys
import threading
import time

import pytest
from support import COMMAND, MODEL, candidates, command, runs, script

import calibrate

# The formula misses a wave in these times, so that no call ends before it is interrupted. Its progress shows that it
# is inside the library.
SETUP = """
import calibrate, numpy as np, support
rng = np.random.default_rng(0)
many = support.candidates(sizes=range(1, 20000))
many["us"] = support.true_time(many) * np.exp(np.sin(3 * np.log(many["m"]))) * rng.lognormal(0, 0.3, len(many))
slow = dict(model=support.MODEL, starts=1000, splits=100, resamples=2000, progress=True, threads=1)
"""


@pytest.mark.parametrize("call", ["fit(many, **slow)", "propose(many, **slow)", "check(many, **slow)"])
def test_ctrl_c_raises_keyboard_interrupt_and_leaves_the_package_working(call):
    source = f"""{SETUP}
try:
    calibrate.{call}
except KeyboardInterrupt:
    print(calibrate.fit(support.runs(), model=support.MODEL, quick=True).runs.used)
"""
    with script(source, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            while process.stderr.read(1) not in ("[", ""):
                pass
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "120\n"
        finally:
            process.kill()


def test_other_threads_run_during_a_fit():
    """The interpreter is told never to switch threads, so the other one runs only if the native call lets it."""
    from calibrate import _native
    from calibrate._call import Call

    call = Call("fit", {"model": MODEL})
    rows, reading, ticks, done = call.runs("runs", runs()), call.reading(), [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.monotonic())

    interval, thread = sys.getswitchinterval(), threading.Thread(target=tick)
    thread.start()
    try:
        sys.setswitchinterval(1000)
        before = len(ticks)
        _native.fit(rows, None, reading, None, call)
        assert len(ticks) > before
    finally:
        sys.setswitchinterval(interval)
        done.set()
        thread.join()


def test_progress_is_shown_only_where_it_is_wanted(capsys):
    calibrate.fit(runs(), model=MODEL, resamples=2000, threads=1)
    assert capsys.readouterr().err == ""
    calibrate.fit(runs(), model=MODEL, resamples=2000, starts=200, threads=1, progress=True)
    assert "] " in capsys.readouterr().err


def fit_and_price(card):
    return calibrate.fit(runs(), model=MODEL, splits=1, resamples=20), card.price(candidates(sizes=range(1, 500))).sum()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_fits_and_prices_after_its_parent_has(card, method):
    expected = fit_and_price(card)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(fit_and_price, [card] * 2).get(timeout=120) == [expected] * 2


def test_the_command_is_installed():
    assert command("--version") == f"calibrate {calibrate.__version__}\n"
    assert "Usage: calibrate" in subprocess.check_output([sys.executable, "-m", "calibrate", "--help"], text=True)
    command("fit", "absent.csv", status=2)


def test_ctrl_c_stops_the_command_as_it_does_the_binary():
    candidates().to_csv("candidates.csv", index=False)
    call = [
        COMMAND,
        "measure",
        "candidates.csv",
        "--runs",
        "runs.csv",
        "-n",
        "99",
        "--",
        "sh",
        "-c",
        "sleep 0.2; echo {m}",
    ]
    with subprocess.Popen(call, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("[1/99]"))
        process.send_signal(signal.SIGINT)
        assert "All finished runs are stored" in process.communicate(timeout=60)[1] and process.returncode == 130


def test_numpy_is_the_only_library_that_it_needs():
    source = """
import sys, calibrate
model = {"measured": "t", "predict": "c * x", "coefficients": {"c": {"prior": 1}}}
card = calibrate.fit({"x": [1, 2, 3], "t": [2, 4, 6]}, model=model)
card.predict({"x": [5]}), card._repr_html_()
print([name for name in ("pandas", "polars", "pyarrow", "ray", "IPython", "typing_extensions") if name in sys.modules])
"""
    assert script(source, stdout=subprocess.PIPE).communicate(timeout=60)[0] == "[]\n"
