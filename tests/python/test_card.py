import ast
import copy
import dataclasses
import inspect
import json
import pickle
import runpy
import warnings
from pathlib import Path

import numpy as np
import pytest
from support import KINDS, MODEL, ROOT, candidates, command, runs

import calibrate

SAVED = sorted([*(ROOT / "fits").glob("*.json"), *(ROOT / "tests/fixtures").glob("format-*/**/*.json")])


def assert_holds(value, fields):
    """Every value of the JSON is in the same place among the attributes."""
    if isinstance(fields, dict):
        for key, item in fields.items():
            is_record = dataclasses.is_dataclass(value)
            assert_holds(getattr(value, {"from": "start_from"}.get(key, key)) if is_record else value[key], item)
    elif isinstance(fields, list):
        for own, item in zip(value, fields, strict=True):
            assert_holds(own, item)
    else:
        assert value == fields


@pytest.mark.parametrize("path", SAVED, ids=lambda path: str(path.relative_to(ROOT)))
def test_everything_on_a_card_of_any_release_is_an_attribute(path):
    card = calibrate.Card.load(path)
    assert_holds(card, json.loads(path.read_text()))
    assert len(repr(card)) < 200 and card.name in str(card) and card.name in card._repr_html_()
    card.save("copy.json")
    assert Path("copy.json").read_bytes() == path.read_bytes()
    assert not pickle.loads(pickle.dumps(card)).is_edited


def test_the_records_are_those_of_the_schema():
    def outline(source):
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                node.value = " ".join(node.value.split())
        return ast.unparse(tree)

    written = runpy.run_path(str(ROOT / "python/write_records.py"))["source"]()
    assert outline(written) == outline(inspect.getsource(calibrate.records))


def test_everything_public_has_a_docstring():
    for name in set(calibrate.__all__) - {"__version__"}:
        item = getattr(calibrate, name)
        own = vars(item).items() if inspect.isclass(item) else []
        members = [getattr(item, key) for key, _ in own if not key.startswith("_")]
        assert all(inspect.getdoc(one) for one in [item, *members]), name


def test_a_card_pickles_and_cannot_be_changed(card):
    for other in [pickle.loads(pickle.dumps(card)), copy.deepcopy(card)]:
        assert other == card and hash(other) == hash(card)
        assert other.price(candidates()).tolist() == card.price(candidates()).tolist()
    assert b"_card" not in pickle.dumps(card)
    with pytest.raises(dataclasses.FrozenInstanceError):
        card.coefficients["launch"].value = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        card.name = "other"


def test_a_loaded_card_draws_its_plots_once_it_has_its_runs(card):
    loaded = calibrate.Card.from_json(card.to_json())
    with pytest.raises(calibrate.Error, match="with_runs"):
        loaded.report()
    assert "<img" not in loaded._repr_html_()
    assert loaded.with_runs(runs()).report().plots["residuals"].svg == card.report().plots["residuals"].svg
    assert card.report().save("report").read_text() == card.report().html


def test_a_notebook_shows_the_verdict_coefficients_and_residuals_with_users_text_as_text():
    frame = runs().replace({"dtype": {"bf16": "<b>bf16</b>"}})
    card = calibrate.fit(frame, model=MODEL, name="<script>")
    page = card._repr_html_()
    assert f">{card.verdict.grade}<" in page and "rate[&lt;b&gt;bf16&lt;/b&gt;]" in page and "residuals plot" in page
    assert "<script>" not in page and "<b>" not in page
    assert "<script>" not in card.report()._repr_html_()
    assert "not validated" in calibrate.fit(frame, model=MODEL, quick=True)._repr_html_()


def test_an_edited_card_warns(card):
    fields = json.loads(card.to_json())
    fields["coefficients"]["launch"]["value"] = 1.0
    Path("card.json").write_text(json.dumps(fields))
    with pytest.warns(calibrate.CalibrateWarning, match="`fix=`"):
        assert calibrate.Card.load("card.json").is_edited


def test_saving_replaces_nothing_but_a_card(card):
    Path("runs.csv").write_text("m,us\n1,2\n")
    with pytest.raises(calibrate.Error, match="will not be replaced") as raised:
        card.save("runs.csv")
    assert Path("runs.csv").read_text() == "m,us\n1,2\n" and "fits=" not in str(raised.value)


def test_a_model_is_a_dict_a_text_a_path_or_a_cards(card):
    text = "\n".join(card.model.file) + "\n"
    Path("model.toml").write_text(text)
    for model in [text, "model.toml", Path("model.toml"), card.model]:
        assert calibrate.fit(runs(), model=model) == card
    streams = ROOT / "measurements/ddr4-2400/streams.csv"
    by_name, by_text = (
        calibrate.fit(streams, model=one, quick=True) for one in ["demand", calibrate.models()["demand"]]
    )
    assert by_name == by_text


def test_keywords_do_what_the_flags_do(card):
    runs().rename(columns={"us": "ns"}).to_csv("runs.csv", index=False)
    Path("model.toml").write_text("\n".join(card.model.file) + "\n")
    card.save("start.json")
    flags = "--group m,dtype --fix launch=0.005 --seed 3 --loss log --rank-weight 1 --resamples 20 --from start.json"
    command("fit", "runs.csv", "--model", "model.toml", "--column", "us=ns * 1e-3", "--where", "m > 4", *flags.split())
    shared = {"model": "model.toml", "where": "m > 4", "loss": "log", "rank_weight": 1, "resamples": 20}
    for options in [
        {"columns": {"us": "ns * 1e-3"}, "group": ("m", "dtype"), "fix": {"launch": 0.005}, "start_from": card},
        {"column": "us=ns * 1e-3", "group": "m, dtype", "fix": ["launch=0.005"], "start_from": "start.json"},
    ]:
        found = calibrate.fit("runs.csv", seed=np.int64(3), threads=1, tie=None, **shared, **options)
        assert found.to_json() == Path("fits/runs.json").read_text()
    assert found.start_from.digest == card.digest


def test_every_flag_of_a_command_is_a_keyword():
    import re

    from calibrate import _options

    of_the_terminal = {"help", "json", "typed", "quiet", "verbose", "check", "markdown", "write", "count"}
    of_the_terminal |= {"time", "keep_runs"}  # about the simulator's command
    renamed = {"from": "start_from", "for": "for_"}
    calls = {
        "fit": (calibrate.fit, _options.FitOptions),
        "check": (calibrate.check, _options.CheckOptions),
        "propose": (calibrate.propose, _options.RunsOptions),
        "diff": (calibrate.diff, _options.DiffOptions),
        "drift": (calibrate.drift, _options.RunsOptions),
        "apply": (calibrate.apply, _options.RunningOptions),
        "export": (calibrate.export, _options.RunningOptions),
        "suggest": (calibrate.suggest, _options.RunsOptions),
        "measure": (calibrate.measure, _options.FitOptions),
        "predict": (calibrate.Card.predict, _options.PredictOptions),
        "explain": (calibrate.Card.explain, _options.PredictOptions),
    }
    for name, (function, options) in calls.items():
        flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)", command(name, "-h").split("Example")[0], re.MULTILINE)
        keywords = {renamed.get(flag, flag.replace("-", "_")) for flag in flags} - of_the_terminal
        assert keywords and keywords <= {*inspect.signature(function).parameters, *options.__annotations__}, name


def test_a_failed_gate_raises_with_the_card(card):
    assert calibrate.fit(runs(), model=MODEL, max_error=0.05) == card
    with pytest.raises(calibrate.GateFailed) as raised:
        calibrate.fit(runs(), model=MODEL, max_error=0.001, fits="fits")
    assert pickle.loads(pickle.dumps(raised.value)).card == card == calibrate.Card.load("fits/runs.json")
    assert "--" not in str(raised.value)


def with_an_outlier():
    frame = runs()
    frame.loc[17, "us"] *= 30
    return frame


def test_findings_are_warnings_at_the_callers_line():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        card = calibrate.fit(with_an_outlier(), model=MODEL)
        card.predict(candidates(sizes=[4096]))
    kinds = [one.message.kind for one in caught]
    assert kinds[: len(card.findings)] == [one.kind for one in card.findings]
    assert "outlier" in kinds and len(kinds) > len(card.findings)
    assert {one.filename for one in caught} == {__file__}


def test_check_names_the_outlier():
    assert calibrate.check(runs(), model=MODEL)
    audit = calibrate.check(with_an_outlier(), model=MODEL)
    assert not audit and "FAIL outlier" in repr(audit)
    assert [one.rows for one in audit.findings if one.fails] == [["runs row 17"]]
    assert calibrate.check(with_an_outlier(), model=MODEL, allow="outlier").passed


def test_propose_finds_a_missing_term_as_the_command_does():
    frame = runs().assign(syncs=np.random.default_rng(1).integers(0, 9, len(runs())))
    frame["us"] += 4 * frame["syncs"]
    proposal = calibrate.propose(frame, model=MODEL, max_terms=1)
    assert list(proposal.changes[0].coefficients.values()) == pytest.approx([4], rel=0.05)
    assert "syncs" in repr(proposal)
    assert calibrate.fit(frame, model=proposal.model).metrics.held_out.mape < 0.02
    frame.to_csv("runs.csv", index=False)
    Path("model.toml").write_text("\n".join(calibrate.fit(frame, model=MODEL, quick=True).model.file) + "\n")
    assert_holds(
        proposal, json.loads(command("propose", "runs.csv", "--model", "model.toml", "--max-terms", 1, "--json"))
    )


def test_diff_is_the_commands(card):
    slower = runs().assign(us=lambda frame: frame["us"] + frame["m"] * frame["tile"] / 10)
    new = calibrate.fit(slower, model=MODEL)
    assert calibrate.diff(card, card, on=candidates()).equivalent
    card.save("old.json"), new.save("new.json"), slower.to_csv("on.csv", index=False)
    expected = json.loads(command("diff", "old.json", "new.json", "--on", "on.csv", "--json", status=1))
    assert_holds(calibrate.diff("old.json", new, on="on.csv"), expected)
    found = calibrate.diff(card, new, on=slower)
    assert not found.equivalent and found.winners.regret == expected["winners"]["regret"]
    assert found.winners.changed and found.markdown.startswith("**The cards differ")


def test_suggest_is_the_commands(card):
    card.save("card.json"), runs().to_csv("runs.csv", index=False)
    offered = candidates(sizes=[2, 256])
    offered.to_csv("candidates.csv", index=False)
    printed = command("suggest", "card.json", "candidates.csv", "--runs", "runs.csv", "-n", 4)
    chosen = calibrate.suggest(offered, card=card, runs=runs(), n=4)
    assert chosen.to_csv(index=False) == printed


def exported(card):
    card.save("card.json")
    assert (
        calibrate.export("card.json", "python")
        == card.export("python")
        == command("export", "card.json", "--to", "python")
    )
    Path("cost.py").write_text(card.export("python"))
    return runpy.run_path("cost.py")["predict"]


@pytest.mark.parametrize("kind", ["pandas", "pandas-categorical", "polars", "arrow", "arrays", "lists", "structured"])
def test_the_exported_python_prices_columns_by_their_own_names(kind):
    renamed = {"tile": "MWG", "m": "rows [x]"}
    terms = {name: term.replace("m *", "`rows [x]` *").replace("tile", "MWG") for name, term in MODEL["terms"].items()}
    model = MODEL | {"group": ["rows [x]"], "terms": terms}
    card = calibrate.fit(runs().rename(columns=renamed), model=model, quick=True)
    predict, frame = exported(card), candidates()
    table = (
        KINDS[kind](frame.rename(columns=renamed))
        if "categ" not in kind
        else KINDS[kind](frame).rename(columns=renamed)
    )
    expected = card.price(table)
    assert predict(table) == pytest.approx(expected, rel=1e-12)
    columns = {name: table[name] for name in ["MWG", "rows [x]", "dtype", "fused"]}
    assert predict(**columns) == pytest.approx(expected, rel=1e-12)
    one = predict(rows_x=4, mwg=4, dtype="bf16", fused=False)
    assert type(one) is float and one == predict(**{"rows [x]": 4}, MWG=4, dtype="bf16", fused=False)
    assert predict(rows_x=4, MWG=np.array([4, 8]), dtype="bf16", fused=False)[0] == pytest.approx(one, rel=1e-12)


@pytest.mark.parametrize(("name", "table"), [("ttsim-wormhole", "plans.csv"), ("scalesim-systolic", "gemm_rows.csv")])
def test_the_exported_python_prices_columns_with_a_correction(name, table):
    import pandas as pd

    card = calibrate.Card.load(ROOT / "fits" / f"{name}.json")
    frame = pd.read_csv(ROOT / "measurements" / name / table)
    numbers = frame.select_dtypes("number").columns
    far = frame.assign(**{name: frame[name] * 3 for name in numbers})
    assert card.correction is not None
    for rows in [frame, far]:
        assert exported(card)(rows) == pytest.approx(card.price(rows), rel=1e-9)
    assert card.price(frame, no_correction=True) == pytest.approx(card.predict(frame)["formula"].to_numpy())
