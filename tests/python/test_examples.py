import itertools
import json
import re
import runpy
import shutil
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from support import CORPUS, ROOT, needs_corpus


def test_the_notebook_runs_and_shows_a_card_plots_and_a_what_if():
    path = ROOT / "examples/notebook/what_if.ipynb"
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=path.parent, timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert all(f'alt="{name} plot"' in pages for name in ["residuals", "predicted", "terms"]) and "dram_rate" in pages
    # LoFi makes a quarter of HiFi4's passes, on about half the bytes.
    speedup, error = re.match(r"([\d.]+) times as fast.* (\d+)%", outputs[-1]["text"]).groups()
    assert 2 / 1.0625 < float(speedup) < 4 and int(error) < 15


@pytest.fixture
def replay():
    return runpy.run_path(str(ROOT / "examples/kernel-tuner/strategy.py"))["replay"]


def test_the_kernel_tuner_strategy_finds_the_best_of_a_generated_space_with_failures(replay):
    parameters = {"block_size_x": [2**power for power in range(1, 11)], "tile": list(range(1, 31))}
    costs = dict.fromkeys(["compile_time", "verification_time", "benchmark_time", "strategy_time", "framework_time"], 0)
    entries = {}
    for block, tile in itertools.product(*parameters.values()):
        time = "RuntimeFailedConfig" if block * tile > 4000 else block / 64 + 64 / block + tile / 12 + 12 / tile
        entries[f"{block},{tile}"] = {"block_size_x": block, "tile": tile, "time": time} | costs
    head = {"device_name": "generated", "kernel_name": "kernel", "problem_size": 1, "objective": "time"}
    cache = head | {"tune_params_keys": list(parameters), "tune_params": parameters, "cache": entries}
    Path("cache.json").write_text(json.dumps(cache))
    tried, space = replay(Path("cache.json"), 30)
    assert 15 < len(tried) <= 30 and min(tried) == min(space) == 4


@needs_corpus
def test_the_kernel_tuner_strategy_beats_chance_on_a_real_cache(replay):
    found = [replay(CORPUS / "native/kernel_tuner_cache.json.gz", 50, seed=seed) for seed in range(5)]
    generator, space = np.random.default_rng(0), found[0][1]
    by_chance = np.mean([generator.choice(space, 50, replace=False).min() for _ in range(1000)])
    assert np.mean([min(tried) for tried, _ in found]) < by_chance


def test_the_manuals_python_runs():
    for folder in ["measurements", "fits"]:
        shutil.copytree(ROOT / folder, folder)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.DOTALL)
    names = {}
    exec("\n".join(blocks), names)  # noqa: S102
    assert names["card"].metrics.held_out.mape < 0.2
