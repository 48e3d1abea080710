"""Runs the snippets of docs/service.md against a server."""

import os
import re
import subprocess
import sys
import types
from pathlib import Path

import pytest
import urllib3
from support import ROOT

GOOD = "weights,peak_bytes_per_s,seconds\n1000,1e9,5e-6\n"
BAD = GOOD.replace("1000", "lots")


@pytest.fixture
def snippet():
    """Gives the manual's first block of a language, with a server's address in it."""
    command = [sys.executable, "-m", "calibrate", "serve", "runs", "--quick", "--listen", "127.0.0.1:0"]
    with Path("log").open("w") as log:
        environment = os.environ | {"CALIBRATE_TOKEN": "sesame"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=environment) as server:
            address, manual = server.stdout.readline().split()[-1], (ROOT / "docs/service.md").read_text()
            yield lambda language: re.search(f"(?s)```{language}\n(.*?)```", manual)[1].replace(
                "http://head-node:8080", address
            )
            server.kill()


def posts():
    """The batches that were stored, and the requests that were refused."""
    return len(list(Path("runs").glob("my-chip/batch-*"))), Path("log").read_text().count("refused")


def script(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o755)


def test_the_slurm_job_posts_only_what_succeeded_and_takes_no_for_an_answer(snippet):
    script("job", snippet("bash"))
    for task, (runs, status, expected) in enumerate([(GOOD, 1, (0, 0)), (BAD, 0, (0, 1)), (GOOD, 0, (1, 1))]):
        script("simulate", f"#!/bin/sh\nprintf '{runs}'\nexit {status}\n")
        job = {"SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": str(task), "CALIBRATE_TOKEN": "sesame"}
        done = subprocess.run(["./job"], env=os.environ | job, check=False, timeout=600)
        assert (done.returncode == 0, posts()) == (expected[0] == 1, expected)


def test_the_ray_task_needs_no_token_in_its_environment_and_takes_no_for_an_answer(snippet, monkeypatch):
    # A stand-in, which runs the first task as a worker would: later, and without the driver's environment.
    def get(tasks):
        monkeypatch.delenv("CALIBRATE_TOKEN")
        return [tasks[0]()]

    def remote(function):
        return types.SimpleNamespace(remote=lambda *arguments: lambda: function(*arguments))

    def run(runs):
        monkeypatch.setenv("CALIBRATE_TOKEN", "sesame")
        ray = types.SimpleNamespace(get=get, remote=remote)
        names = {"ray": ray, "os": os, "urllib3": urllib3, "simulate": lambda case: runs}
        exec(snippet("python"), names)  # noqa: S102
        return names["receipts"]

    with pytest.raises(RuntimeError, match="lots"):
        run(BAD)
    assert run(GOOD)[0]["runs"] == 1 and posts() == (1, 1)
