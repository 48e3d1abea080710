import asyncio
import concurrent.futures
import contextlib
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import MODEL, TRUTH, candidates, script, simulate, true_time, wait_until

import calibrate

KEYS = ["m", "tile", "dtype", "fused"]
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@contextlib.contextmanager
def dask_client():
    from distributed import Client

    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


@contextlib.contextmanager
def submitit_executor():
    import submitit

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parent))
        yield submitit.AutoExecutor("jobs", cluster="local")


EXECUTORS = {
    "none": contextlib.nullcontext,
    "threads": lambda: concurrent.futures.ThreadPoolExecutor(3),
    "fork": lambda: concurrent.futures.ProcessPoolExecutor(3, multiprocessing.get_context("fork")),
    "spawn": lambda: concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
    "dask": dask_client,
    "submitit": submitit_executor,
}


@pytest.mark.parametrize("executor", EXECUTORS.values(), ids=EXECUTORS)
def test_any_executor_stores_each_run_once_with_its_own_time(executor):
    with executor() as pool:
        done = calibrate.measure(simulate, candidates(), runs="runs.csv", n=12, model=MODEL, executor=pool, fits="fits")
    stored = pd.read_csv("runs.csv")
    assert len(stored) == 12 and 1 <= stored.duplicated(KEYS).sum() <= 3
    assert stored["us"].tolist() == true_time(stored).tolist() == done.runs["us"].tolist()
    assert done.card == calibrate.Card.load("fits/runs.json")
    assert done.card.coefficients["c_byte"].value == pytest.approx(TRUTH["c_byte"], rel=0.05)


def test_a_free_worker_does_not_wait_for_the_slowest_and_jobs_is_a_limit():
    others, lock, counts = threading.Semaphore(0), threading.Lock(), {"begun": 0, "running": 0, "most": 0}

    def one_waits_for_all_the_rest(row):
        with lock:
            counts["begun"] += 1
            counts["running"] += 1
            is_first, counts["most"] = counts["begun"] == 1, max(counts["most"], counts["running"])
        if is_first:
            assert all(others.acquire(timeout=60) for _ in range(19))
        time.sleep(0.01)
        with lock:
            counts["running"] -= 1
        others.release()
        return simulate(row)

    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        done = calibrate.measure(one_waits_for_all_the_rest, candidates(), n=20, model=MODEL, executor=pool, jobs=3)
    assert done.failed == 0 and 2 <= counts["most"] <= 3 and counts["begun"] == 20


def troubled(row):
    if row["tile"] == 64:
        subprocess.run(["sh", "-c", "echo no room >&2; exit 3"], capture_output=True, check=True)
    if row["tile"] == 32:
        time.sleep(60)
    return None if row["tile"] == 16 else {"us": simulate(row), "stalls": 7}


@pytest.mark.parametrize("executor", ["none", "threads", "fork"])
def test_an_error_a_timeout_and_no_time_are_failed_runs(executor):
    offered = candidates(sizes=[4]).query("fused and dtype == 'fp8'")
    with EXECUTORS[executor]() as pool, pytest.warns(calibrate.CalibrateWarning, match="3 of the runs failed"):
        done = calibrate.measure(troubled, offered, runs="runs.csv", n=5, model=MODEL, executor=pool, timeout=2)
    stored = pd.read_csv("runs.csv").set_index("tile")
    assert stored["us"][[16, 32, 64]].tolist() == ["failed", "timeout", "failed"] and stored["stalls"][4] == 7
    assert done.failed == 3 and "no room" in Path("runs.csv.log").read_text()


def test_it_stops_and_shows_why_if_the_first_runs_all_fail():
    with pytest.raises(calibrate.Error, match="(?s)first 8 runs failed.*KeyError: 'tiel'"):
        calibrate.measure(lambda row: row["tiel"], candidates(), n=50)


def test_a_function_that_workers_cannot_load_fails_no_candidate():
    with EXECUTORS["fork"]() as pool, pytest.raises(calibrate.Error, match="top of a module"):
        calibrate.measure(lambda row: 1.0, candidates(), runs="runs.csv", n=5, executor=pool)
    assert Path("runs.csv").read_text() == ""


class Losing(concurrent.futures.ThreadPoolExecutor):
    """Loses the job of each row for which `loses` holds."""

    def __init__(self, loses):
        super().__init__(2)
        self.loses = loses

    def submit(self, job):
        def attempt():
            if self.loses(job.args[1] if len(job.args) > 1 else None):
                raise ConnectionError("the worker is gone")
            return job()

        return super().submit(attempt)


def test_a_lost_job_is_run_again_and_fails_only_if_it_is_always_lost():
    seen = set()

    def loses(row):
        is_new = row is not None and tuple(row.values()) not in seen
        seen.add(row and tuple(row.values()))
        return is_new or row is not None and row["tile"] == 64

    offered = candidates(sizes=[4]).query("fused and dtype == 'fp8'")
    done = calibrate.measure(simulate, offered, n=5, model=MODEL, executor=Losing(loses))
    assert done.runs[done.runs["us"].isna()]["tile"].tolist() == [64]


def killed_once_or_always(row):
    """A scheduler ends the first try of one candidate, and another always kills its worker."""
    if row["tile"] == 64 or row["tile"] == 16 and not Path("16").exists():
        Path(str(row["tile"])).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return simulate(row)


def test_a_broken_process_pool_fails_only_the_candidate_that_kills_its_worker():
    offered = candidates(sizes=[4]).query("fused and dtype == 'fp8'")
    with EXECUTORS["fork"]() as pool:
        done = calibrate.measure(killed_once_or_always, offered, n=5, model=MODEL, executor=pool)
    assert done.runs[done.runs["us"].isna()]["tile"].tolist() == [64]


def test_a_preemption_that_reaches_the_function_is_no_failure():
    class KilledWorker(Exception):
        pass

    endings = [signal.SIGUSR1, KilledWorker(), asyncio.CancelledError(), subprocess.CalledProcessError(-15, "srun")]

    def preempted_at_first(row):
        if len(endings) > 1:
            raise endings.pop()
        if endings:
            signal.raise_signal(endings.pop())
        return simulate(row)

    before = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(1))
    try:
        done = calibrate.measure(preempted_at_first, candidates(), n=6, model=MODEL)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert (done.failed, len(done.runs)) == (0, 6)


@pytest.mark.parametrize(
    "duration",
    [
        np.timedelta64(1500, "ns"),
        np.timedelta64(1_500_000, "ps"),
        np.array([150], "timedelta64[10ns]"),
        pd.Timedelta(1500, "ns"),
    ],
)
def test_a_duration_of_any_resolution_is_its_seconds(duration):
    assert calibrate.measure(lambda _: duration, candidates(), n=2).runs["time"].tolist() == [1.5e-6] * 2


def test_a_dead_node_that_also_takes_the_next_jobs_does_not_end_the_campaign():
    calls = iter(range(1000))
    executor = Losing(lambda _: next(calls) in (3, 4, 5))
    done = calibrate.measure(simulate, candidates(), n=8, model=MODEL, executor=executor, jobs=1)
    assert done.failed == 0 and len(done.runs) == 8


def test_an_outage_fails_no_candidate():
    calls = iter(range(1000))
    with pytest.raises(calibrate.Error, match="worker is gone"):
        calibrate.measure(simulate, candidates(), runs="runs.csv", n=30, executor=Losing(lambda _: next(calls) >= 6))
    assert pd.read_csv("runs.csv")["time"].dtype == float


def test_runs_that_cannot_be_fitted_are_still_returned():
    with pytest.warns(calibrate.CalibrateWarning, match="no card"):
        done = calibrate.measure(simulate, candidates(), n=2, where="time < 0")
    assert len(done.runs) == 2
    with pytest.raises(calibrate.Error):
        _ = done.card


CAMPAIGN = """
import concurrent.futures, sys, time, calibrate, support

def slow(row):
    time.sleep(0.05)
    return support.simulate(row)

pool = concurrent.futures.ProcessPoolExecutor(2) if sys.argv[1] == "pool" else None
try:
    calibrate.measure(slow, support.candidates(), runs="runs.csv", n=120, model=support.MODEL, executor=pool)
except KeyboardInterrupt:
    sys.exit(42)
"""


@pytest.mark.parametrize("where", ["here", "pool"])
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 42), (signal.SIGKILL, -9)])
def test_it_resumes_after_a_stop_even_while_orphaned_workers_live(where, stop, status):
    path = Path("runs.csv")
    process = script(CAMPAIGN, where, start_new_session=True)
    try:
        wait_until(lambda: path.exists() and path.read_text().count("\n") > 5)
        process.send_signal(stop)
        assert process.wait(60) == status
        before, made = path.read_text(), []
        count = before.count("\n") - 1
        calibrate.measure(
            lambda row: made.append(row) or simulate(row), candidates(), runs=path, n=count + 4, model=MODEL
        )
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert path.read_text().startswith(before) and len(made) == 4
    assert len(pd.read_csv(path)) == count + 4


def test_a_failed_gate_keeps_the_runs():
    with pytest.raises(calibrate.GateFailed) as raised:
        calibrate.measure(lambda row: simulate(row) ** 1.2, candidates(), n=20, model=MODEL, max_error=1e-6)
    failed = pickle.loads(pickle.dumps(raised.value))
    assert len(failed.runs) == 20
    assert sorted(failed.best["us"]) == sorted(failed.runs.groupby("m")["us"].min())


def test_a_failure_names_its_candidate():
    one = candidates()[:1]
    with pytest.raises(calibrate.Error, match=r"m=4 tile=4 dtype=bf16 fused=False\s+Traceback"):
        calibrate.measure(lambda row: row["tiel"], one, n=1)
    with pytest.raises(calibrate.Error, match=r"under way:\s+m=4 tile=4 dtype=bf16 fused=False\n"):
        calibrate.measure(simulate, one, n=1, executor=Losing(lambda _: True))
