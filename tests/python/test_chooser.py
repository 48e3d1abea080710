import json
import runpy

import pytest
from support import command

import calibrate

SIZES = [2**power for power in range(1, 15)]
COSTS = {"small": (10, 2), "large": (310, 1)}
ROWS = [
    {"M": size, "kernel": kernel, "t": fixed + each * size} for size in SIZES for kernel, (fixed, each) in COSTS.items()
]
READING = {"measured": "t", "group": ["M"], "quick": True}


def test_the_source_is_the_commands_and_chooses_the_faster_kernel(tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("M,kernel,t\n" + "".join("{M},{kernel},{t}\n".format(**row) for row in ROWS))
    made = calibrate.chooser(ROWS, choice="kernel", to="python", **READING)
    flags = ["--measured", "t", "--group", "M", "--quick", "--choice", "kernel", "--to", "python", "--json"]
    assert made.source == json.loads(command("chooser", path, *flags))["source"]
    (tmp_path / "choose.py").write_text(made.source)
    module = runpy.run_path(tmp_path / "choose.py")
    assert [module["choose"](M=size) for size in SIZES] == ["small" if size < 300 else "large" for size in SIZES]


def test_keep_gives_the_values_and_their_held_out_regret():
    made = calibrate.chooser(ROWS, choice="kernel", keep=2, **READING | {"quick": False, "splits": 1})
    assert sorted(made.kept) == ["large", "small"]
    assert made.held_out.chooser.regret == 0 < made.held_out.best_single.regret


def test_it_must_be_asked_for_something():
    with pytest.raises(calibrate.Error, match="`to=` or `keep=`"):
        calibrate.chooser(ROWS, choice="kernel", **READING)
