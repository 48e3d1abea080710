"""Runs the snippets of docs/guides/service.md against a server."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest
import urllib3
from support import ROOT

GOOD = "weights,peak_bytes_per_s,seconds\n1000,1e9,5e-6\n"
BAD = GOOD.replace("1000", "lots")


def block_with(text):
    """The guide's one block of code that holds some text."""
    blocks = re.findall(r"(?s)```\w+\n(.*?)```", (ROOT / "docs/guides/service.md").read_text())
    (block,) = (block for block in blocks if text in block)
    return block


@contextlib.contextmanager
def serving(*flags, **variables):
    """Starts the guide's server on a free port, and gives its address."""
    command = [sys.executable, "-m", *shlex.split(block_with("calibrate serve").replace(":8080", ":0")), *flags]
    with (
        Path("log").open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | variables) as server,
    ):
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


@pytest.fixture
def snippet():
    """Gives a block of the guide, with the address of a server that has a token in it."""
    with serving("--quick", CALIBRATE_TOKEN="sesame") as address:
        yield lambda text: block_with(text).replace("http://head-node:8080", address)


def posts():
    """The batches that were stored, and the requests that were refused."""
    return len(list(Path("runs").glob("my-chip/batch-*"))), Path("log").read_text().count("refused")


def script(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o755)


def test_a_posted_table_comes_back_as_a_card():
    shutil.copytree(ROOT / "measurements/tilesim", "measurements/tilesim")
    with serving("--quick") as address:
        commands = block_with("?wait=").replace("localhost:8080", address)
        subprocess.run(["bash", "-ec", commands], check=True, timeout=600)
    assert json.loads(Path("my-chip.json").read_text())["runs"]["used"] == 600


def test_the_slurm_job_posts_only_what_succeeded_and_takes_no_for_an_answer(snippet):
    script("job", snippet("#SBATCH"))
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
        exec(snippet("@ray.remote"), names)  # noqa: S102
        return names["receipts"]

    with pytest.raises(RuntimeError, match="lots"):
        run(BAD)
    assert run(GOOD)[0]["runs"] == 1 and posts() == (1, 1)
