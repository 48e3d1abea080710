"""A real Ray cluster of two nodes, on loopback."""

import concurrent.futures
import os
import signal
from pathlib import Path

import pandas as pd
import pytest
from support import candidates, script, wait_until

import calibrate

RUNS = 60

# Each run leaves a note of where it began and ended, for the test alone.
DRIVER = f"""
import os, sys, time, calibrate, ray, support

ray.init(address=sys.argv[1], _node_ip_address="127.0.0.1", log_to_driver=False)
notes = os.path.abspath(sys.argv[2])

def simulate(row):
    def note(event):
        with open(notes, "a") as file:
            print(event, ray.get_runtime_context().get_node_id(), *row.values(), file=file)

    assert "calibrate" not in sys.modules
    note("began")
    while os.path.exists(notes + ".hold") and ray.get_runtime_context().get_node_id() in open(notes + ".hold").read():
        note("held")
        time.sleep(0.5)
    time.sleep(0.3)
    note("ended")
    return 5 + row["m"] * row["tile"] / 32 + row["m"] * 16 / row["tile"]

executor = calibrate.RayExecutor()
done = calibrate.measure(simulate, support.candidates(), runs="runs.csv", n={RUNS}, model=support.MODEL, executor=executor)
assert done.failed == 0 and len(done.runs) == {RUNS}
"""


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # With this, Ray neither looks for the machine's outer address nor listens on it.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    from ray.cluster_utils import Cluster

    # Tasks do not need this server, which asks cloud metadata addresses where it runs even with usage stats off.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    node = {"num_cpus": 2, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    quick_to_notice = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}
    head = node | {"include_dashboard": False, "_system_config": quick_to_notice}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        yield cluster, cluster.add_node(**node)
    finally:
        cluster.shutdown()


def stored():
    path = Path("runs.csv")
    return (
        [" ".join(line.split(",")[:4]).lower() for line in path.read_text().splitlines()[1:]] if path.exists() else []
    )


def noted(file, event, node=""):
    lines = Path(file).read_text().splitlines() if Path(file).exists() else []
    return [line.split(" ", 2)[2].lower() for line in lines if line.startswith(f"{event} {node}")]


def test_every_finished_run_is_stored_once_after_a_node_and_then_the_driver_are_killed(cluster):
    cluster, worker = cluster
    driver = script(DRIVER, cluster.address, "first")
    try:
        wait_until(lambda: len(stored()) >= 6 and noted("first", "ended", worker.node_id))
        # The node dies in the middle of a run.
        Path("first.hold").write_text(worker.node_id)
        wait_until(lambda: noted("first", "held"))
        cluster.remove_node(worker, allow_graceful=False)
        lost = set(noted("first", "held"))
        wait_until(lambda: lost <= set(stored()))
        assert driver.poll() is None
    finally:
        driver.send_signal(signal.SIGKILL)
        driver.wait()
    before, kept = Path("runs.csv").read_text(), stored()
    # Only a result that was on its way to the driver can be missing.
    assert len(kept) < RUNS and len(set(noted("first", "ended")) - set(kept)) <= 4

    driver = script(DRIVER, cluster.address, "second")
    try:
        assert driver.wait(300) == 0
    finally:
        driver.kill()
    assert Path("runs.csv").read_text().startswith(before)
    assert len(stored()) == RUNS and len(set(stored())) >= RUNS - 3
    assert sorted(noted("second", "began")) == sorted(stored()[len(kept) :])
    runs = pd.read_csv("runs.csv")
    assert runs["us"].tolist() == (5 + runs["m"] * runs["tile"] / 32 + runs["m"] * 16 / runs["tile"]).tolist()


def test_it_is_an_executor_and_a_run_that_kills_its_worker_is_a_failed_run(cluster):
    import ray

    def crashes_on_one(row):
        return os._exit(1) if row["tile"] == 64 else row["tile"]

    ray.init(address=cluster[0].address, _node_ip_address="127.0.0.1", log_to_driver=False)
    try:
        with calibrate.RayExecutor() as executor:
            assert (executor.max_workers, calibrate.RayExecutor(num_cpus=2).max_workers) == (4, 2)
            assert list(executor.map(pow, [2, 3], [3, 2])) == [8, 9]
            assert isinstance(executor.submit(int, "x").exception(), ValueError)
            endless = executor.submit(signal.pause)
            assert endless.cancel() and not concurrent.futures.wait([endless], timeout=60).not_done
            offered = candidates(sizes=[4]).query("fused and dtype == 'fp8'")
            done = calibrate.measure(crashes_on_one, offered, n=5, executor=executor)
        assert done.runs[done.runs["time"].isna()]["tile"].tolist() == [64]
    finally:
        ray.shutdown()
