"""Joint cards, counters, chosen constants, the user's own code, `apply` and `drift`, each as the command has it."""

import json
import pickle
import runpy
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import KINDS, MODEL, TRUTH, candidates, command, runs, simulate

import calibrate

COPY = {
    "name": "copy",
    "measured": "us",
    "predict": "c_setup + c_byte * size",
    "coefficients": {"c_setup": {"prior": 1.0}, "c_byte": {"prior": 0.3}},
}
CONSTANTS = {"measured": "us", "coefficients": COPY["coefficients"]}
BRIEF = {"splits": 1, "resamples": 20}


def copies(setup=2.0):
    size = np.arange(1, 21) ** 2
    return pd.DataFrame({"size": size, "us": setup + TRUTH["c_byte"] * size})


def write_model(model):
    path = f"{model.get('name', 'model')}.toml"
    Path(path).write_text(calibrate._options._model_text("`model=`", model)[0])
    return path


@pytest.fixture(scope="module")
def joint():
    return calibrate.fit([runs(), copies().to_dict("list")], model=[MODEL, COPY], joint=True, name="chip", **BRIEF)


def test_a_joint_card_is_the_commands_from_a_folder_from_files_and_from_memory(joint):
    Path("chip").mkdir()
    runs().to_csv("chip/tiled.csv", index=False)
    copies().to_csv("chip/copies.csv", index=False)
    first, second = models = [write_model(MODEL), write_model(COPY)]
    command("fit", "chip", "--joint", "--model", first, "--model", second, "--splits", 1, "--resamples", 20)
    for given in ["chip", ["chip/tiled.csv", Path("chip/copies.csv")]]:
        assert calibrate.fit(given, model=models, joint=True, **BRIEF).to_json() == Path("fits/chip.json").read_text()
    assert joint.to_json() == Path("fits/chip.json").read_text()
    assert joint.coefficients["c_byte"].value == pytest.approx(TRUTH["c_byte"], rel=1e-3)
    with pytest.raises(calibrate.Error, match="runs-copy.*\n.*`joint=True`"):
        calibrate.fit([runs(), copies()], model=models)
    with pytest.raises(calibrate.Error, match=r"`model\[1\]=`: at `predict`"):
        calibrate.fit([runs(), copies()], model=[MODEL, COPY | {"predict": "1 +"}], joint=True)


def test_a_joint_card_prices_exports_compares_and_draws_each_kind(joint):
    rows = copies()[["size"]]
    assert list(joint.kinds) == ["tiled", "copy"] and joint.kinds["copy"].runs.used == 20
    assert joint.price(rows) == pytest.approx(copies()["us"], rel=1e-3)
    both = candidates()[:20].assign(size=rows["size"])
    assert list(joint.predict(both, kind="copy")["predicted"]) == list(joint.price(both, kind="copy"))
    assert joint.total(both, kind="copy").total == pytest.approx(copies()["us"].sum(), rel=1e-3)
    with pytest.raises(calibrate.Error, match="`tiled`, `copy`"):
        joint.price(rows, kind="plan")

    Path("whole.py").write_text(joint.export("python"))
    Path("alone.py").write_text(calibrate.export(joint, "python", kind="copy"))
    for predict in [runpy.run_path("whole.py")["predict_copy"], runpy.run_path("alone.py")["predict"]]:
        assert predict(rows) == pytest.approx(joint.price(rows), rel=1e-12)

    loaded = pickle.loads(pickle.dumps(joint))
    assert calibrate.diff(joint, loaded).kinds["copy"].equivalent
    assert set(loaded.with_runs([runs(), copies()]).report().pages) == {"index", "tiled", "copy"}
    assert 'alt="copy-residuals plot"' in joint._repr_html_()
    proposal = calibrate.propose([runs(), copies()], model=[MODEL, COPY], joint=True, kind="copy", max_terms=1)
    assert 'name = "copy"' in proposal.model


def test_a_counter_separates_what_a_total_cannot():
    terms = {"read": "c_read * size", "write": "c_write * size"}
    model = COPY | {"predict": "read + write", "terms": terms}
    model["coefficients"] = {"c_read": {"prior": 1}, "c_write": {"prior": 1}}
    table = copies(setup=0).assign(busy=lambda table: 0.15 * table["size"])
    table.to_csv("runs.csv", index=False)
    command("fit", "runs.csv", "--model", write_model(model), "--observed", "busy=read", "--quick")
    card = calibrate.fit("runs.csv", model=model, observed={"busy": "read"}, quick=True)
    assert card.to_json() == Path("fits/runs.json").read_text()
    assert [own.value for own in card.coefficients.values()] == pytest.approx([0.15, 0.05], rel=1e-3)


def test_runs_are_chosen_for_a_constant_until_it_is_precise():
    candidates().to_csv("all.csv", index=False)
    printed = command("suggest", write_model(MODEL), "all.csv", "--for", "rate[fp8],launch", "-n", 4, "--json")
    chosen = calibrate.suggest(candidates(), model=MODEL, for_=["rate[fp8]", "launch"], n=4)
    for column in ["reason", "constant"]:
        assert list(chosen[column]) == [row[column] for row in json.loads(printed)]
    done = calibrate.measure(simulate, candidates(), n=100, model=MODEL, for_="launch", precision=0.05, quick=True)
    assert done.settled and done.constants[0].precision <= 0.05
    assert len(done.runs) < 50 and done.card.coefficients["launch"].value == pytest.approx(TRUTH["launch"], rel=0.05)
    with pytest.raises(calibrate.Error, match="`for_=`"):
        calibrate.Search(candidates(), model=MODEL, goal="best", for_="launch")


def copy_time(rows, values):
    return values["c_setup"] + values["c_byte"] * np.asarray(rows["size"])


def test_a_function_and_a_command_give_the_commands_card():
    copies().to_csv("runs.csv", index=False)
    Path("cost.py").write_text(
        "import sys\n_, table, setup, byte = sys.argv\n"
        "for size in open(table).read().split()[1:]: print(float(setup) + float(byte) * int(size))"
    )
    words = [sys.executable, "-S", "cost.py", "{table}", "{c_setup}", "{c_byte}"]
    command("fit", "runs.csv", "--model", write_model(CONSTANTS), "--quick", "--", *words)
    for predict, jobs in [(copy_time, None), (copy_time, 3), (words, 2)]:
        card = calibrate.fit("runs.csv", model=CONSTANTS, predict=predict, jobs=jobs, timeout=60, quick=True)
        assert card.to_json() == Path("fits/runs.json").read_text()
    assert [own.value for own in card.coefficients.values()] == pytest.approx([2, TRUTH["c_byte"]], rel=1e-4)
    with pytest.raises(calibrate.Error, match="cannot price"):
        card.price(copies())


@pytest.mark.parametrize("kind", ["pandas", "polars", "records"])
def test_a_function_gets_a_fresh_table_of_the_callers_kind_without_the_times(kind):
    given = KINDS[kind](copies())

    def predict(rows, values):
        assert type(rows) is type(given)
        frame = pd.DataFrame(rows.to_dict(as_series=False) if kind == "polars" else rows, copy=False)
        assert list(frame) == ["size"]
        frame["size"] *= 2
        return (values["c_setup"] + values["c_byte"] * size / 2 for size in frame["size"])

    card = calibrate.fit(given, model=CONSTANTS, predict=predict, quick=True)
    assert card.coefficients["c_byte"].value == pytest.approx(TRUTH["c_byte"], rel=1e-4)


def test_a_function_that_fails_at_the_priors_raises_with_its_cause():
    def fit(predict, **options):
        return calibrate.fit(copies(), model=CONSTANTS, predict=predict, quick=True, **options)

    with pytest.raises(calibrate.Error, match="raised KeyError") as raised:
        fit(lambda rows, values: values["c_stup"])
    assert isinstance(raised.value.__cause__, KeyError)
    with pytest.raises(SystemExit):
        fit(lambda rows, values: sys.exit(3))
    for predict, options, message in [
        (lambda rows, values: time.sleep(5), {"timeout": 0.05}, "`timeout=`"),
        (lambda rows, values: [1.0], {}, "1 time for 20 rows"),
        (lambda rows, values: None, {}, "returned None"),
        ("./cost {table}", {}, "a command as a list"),
        (None, {}, "`predict=`"),
        (None, {"jobs": 2}, "`predict=`"),
    ]:
        with pytest.raises(calibrate.Error, match=message):
            fit(predict, **options)


def test_apply_writes_what_the_command_does(card):
    text = "launch: 1  # calibrate: launch\nrate: 1.0  # calibrate: rate[fp8]\n"
    ours, theirs = Path("ours.yaml"), Path("theirs.yaml")
    ours.write_text(text), theirs.write_text(text), card.save("card.json")
    assert not calibrate.apply(card, [ours], check=True) and ours.read_text() == text
    printed = command("apply", "card.json", theirs)
    applied = calibrate.apply(card, ours)
    assert ours.read_text() == theirs.read_text() and applied.text == printed.replace("theirs", "ours")
    assert [float(one.new) for one in applied.numbers] == pytest.approx([5, TRUTH["rate[fp8]"]], rel=0.02)
    assert applied and calibrate.apply("card.json", ours, theirs, check=True)
    ours.write_text("\nrate: 1  # calibrate: rat\n")
    with pytest.raises(calibrate.Error) as raised:
        calibrate.apply(card, ours)
    assert (raised.value.file, raised.value.line) == ("ours.yaml", 2)


def test_drift_names_the_constant_as_the_command_does():
    builds = {"a.csv": copies(), "b.csv": copies(), "c.csv": copies(setup=3.0)}
    for name, table in builds.items():
        table.to_csv(name, index=False)
    printed = json.loads(command("drift", *builds, "--model", write_model(COPY), "--json", status=1))
    for given in [builds, list(builds)]:
        found = calibrate.drift(given, model=COPY, reports="plots")
        assert found.moved and [(step.from_, step.moved) for step in found.steps] == [("a.csv", False), ("b.csv", True)]
        suspect = found.steps[1].suspects[0]
        assert (suspect.name, suspect.factor) == ("c_setup", pytest.approx(1.5, rel=0.01))
        assert found.plot.svg == Path("plots/drift.svg").read_text() == Path(printed["plot"]).read_text()
    step = printed["steps"][1]
    assert {*vars(found.steps[1])} == {*step, "from_"} - {"from"} and vars(suspect) == step["suspects"][0]
    assert {*vars(found.steps[1].data_sets[0])} == {*step["data_sets"][0]}
    assert not calibrate.drift([copies(), copies()], model=COPY).moved
