import datetime
import decimal
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import KINDS, MODEL, ROOT, TRUTH, as_frame, candidates, command, runs, true_time

import calibrate

each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def write_model(card):
    Path("model.toml").write_text("\n".join(card.model.file) + "\n")
    return "model.toml"


def test_the_fit_finds_the_constants_behind_the_runs(card):
    assert {name: one.value for name, one in card.coefficients.items()} == pytest.approx(TRUTH, rel=0.03)
    assert card.price(candidates()) == pytest.approx(true_time(candidates()).to_numpy(), rel=0.01)


def test_a_data_frame_gives_the_commands_card_and_report_byte_for_byte(card):
    runs().to_csv("runs.csv", index=False)
    command("fit", "runs.csv", "--model", write_model(card))
    assert card.to_json() == Path("fits/runs.json").read_text()
    named = re.findall(r"\nruns row (\d+)</title>", card.report().plots["predicted"].svg)
    assert set(map(int, named)) == set(range(len(runs())))
    calibrate.fit("runs.csv", model="model.toml", fits="ours/fits", reports="ours/reports")
    for name in ["fits/runs.json", "reports/runs/index.html", "reports/runs/residuals.csv"]:
        assert Path("ours", name).read_bytes() == Path(name).read_bytes()


@each_kind
def test_every_kind_of_table_in_any_order_gives_the_same_card(card, kind):
    assert calibrate.fit(kind(runs().sample(frac=1, random_state=1)), model=MODEL).to_json() == card.to_json()


@pytest.mark.parametrize(
    "folder", sorted({path.parent for path in ROOT.glob("measurements/*/*.csv")}), ids=lambda folder: folder.name
)
def test_the_shipped_runs_give_the_shipped_card_from_a_data_frame(folder):
    frames = [pd.read_csv(path) for path in folder.glob("*.csv")]
    card = calibrate.fit(frames, name=folder.name, manifest=folder / "calibrate.toml")
    shipped = calibrate.Card.load(ROOT / "fits" / f"{folder.name}.json")
    # A finding's message names a line of the file, or a row of the table.
    assert [one.kind for one in card.findings] == [one.kind for one in shipped.findings]
    for name in ["coefficients", "metrics", "runs", "uncertainty", "correction", "verdict", "ranges", "digests"]:
        assert getattr(card, name) == getattr(shipped, name), name
    for frame in frames:
        assert np.array_equal(card.price(frame), shipped.predict(frame)["predicted"], equal_nan=True)


@each_kind
def test_predictions_are_the_commands_in_the_callers_order_and_kind(card, kind):
    frame = candidates().sample(frac=1, random_state=2)
    frame.to_csv("candidates.csv", index=False)
    card.save("card.json")
    table = kind(frame)
    for options, flags in [({"terms": True}, ["--terms"]), ({"best": True}, ["--best"]), ({"top": 3}, ["--top", 3])]:
        expected = pd.read_csv(io.StringIO(command("predict", "card.json", "candidates.csv", *flags)))
        found = card.predict(table, **options)
        assert type(found) is type(table)
        assert list(as_frame(found)) == list(expected)
        for name, column in expected.items():
            cells = pytest.approx(column.tolist(), rel=1e-12) if column.dtype == float else column.tolist()
            assert as_frame(found)[name].tolist() == cells, name
    assert card.price(table).tolist() == as_frame(card.predict(table))["predicted"].tolist()


def test_a_shuffled_or_repeated_index_and_the_dtypes_are_kept(card):
    frame = KINDS["pandas-nullable"](candidates()).sample(frac=1, random_state=3)
    frame.index = frame.index // 2
    before = frame.copy()
    pd.testing.assert_frame_equal(card.predict(frame)[list(frame)], before)
    pd.testing.assert_frame_equal(frame, before)


def test_the_named_levels_of_an_index_are_columns(card):
    indexed = candidates().set_index(["m", "dtype"])
    found = card.predict(indexed)
    assert found.index.equals(indexed.index)
    assert found["predicted"].tolist() == card.price(candidates()).tolist()


def test_a_column_with_an_added_ones_name_is_kept(card):
    found = card.predict(candidates().assign(rank="mine"))
    assert set(found["rank_input"]) == {"mine"} and found["rank"].min() == 1


def test_a_file_gives_typed_arrays(card):
    candidates().assign(label="007").to_csv("candidates.csv", index=False, sep=";")
    found = card.predict(Path("candidates.csv"))
    assert [found[name].dtype.kind for name in ["m", "dtype", "fused", "rank"]] == ["i", "O", "b", "i"]
    assert found["label"][0] == "007"
    assert found["predicted"].tolist() == card.price("candidates.csv").tolist() == card.price(candidates()).tolist()


def test_a_single_value_stands_for_a_column(card):
    row = {"m": 16, "tile": 8, "dtype": "fp8", "fused": True}
    assert card.price(row) == pytest.approx([true_time(row)], rel=0.01)
    assert card.price(row | {"tile": range(8, 11)})[0] == card.price(row)[0]


@each_kind
def test_no_rows_have_no_prices(card, kind):
    table = kind(candidates())
    if not isinstance(table, list):
        empty = {name: column[:0] for name, column in table.items()} if isinstance(table, dict) else table[:0]
        assert card.price(empty).shape == (0,)


@pytest.mark.parametrize("kind", ["pandas", "pandas-arrow", "polars", "arrow", "lists", "records"])
def test_a_missing_time_is_dropped_and_counted(kind):
    frame = runs()
    frame.loc[[3, 50], "us"] = None
    card = calibrate.fit(KINDS[kind](frame), model=MODEL, quick=True)
    assert (card.runs.used, sum(card.runs.dropped.values())) == (len(frame) - 2, 2)


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "records"])
def test_a_row_with_no_prediction_keeps_its_place(card, kind):
    frame = candidates()
    frame.loc[5, "tile"] = 0
    found = as_frame(card.predict(KINDS[kind](frame)))
    for name in ["predicted", "rank", "bottleneck"]:
        assert np.flatnonzero(found[name].isna()).tolist() == [5]
    assert np.flatnonzero(np.isnan(card.price(KINDS[kind](frame)))).tolist() == [5]


def test_words_among_the_times_are_failed_runs():
    frame = runs().astype({"us": object})
    frame.loc[frame["tile"] == 64, "us"] = "OOM"
    card = calibrate.fit(frame, model=MODEL, quick=True)
    assert card.failures.runs == 24
    assert set(card.predict(candidates()).query("tile == 64")["p_fail"]) == {1.0}


@pytest.mark.parametrize(
    "column",
    [
        np.array([0.1, 2.5], dtype=np.float32),
        np.array([0.1, 2.5], dtype=">f8"),
        np.ma.masked_array([0.1, 2.5]),
        [np.float32(0.1), decimal.Decimal("2.5")],
        np.array([100, 2500], dtype="timedelta64[ms]"),
        np.array([1, 25], dtype="timedelta64[100ms]"),
        np.array([10**17, 25 * 10**17], dtype="timedelta64[as]"),
        [np.timedelta64(10**8, "ns"), np.array(25 * 10**11, dtype="timedelta64[ps]")],
        pd.Series(pd.to_timedelta([100, 2500], unit="ms"), dtype="duration[ns][pyarrow]"),
        [datetime.timedelta(seconds=0.1), datetime.timedelta(seconds=2.5)],
        pd.Series(pd.to_timedelta([100, 2500], unit="ms")),
        pd.Series([0.1, 2.5], dtype="Float32"),
        pd.Categorical([0.1, 2.5]),
        pl.Series([decimal.Decimal("0.1"), decimal.Decimal("2.5")]),
        pl.Series([100, 2500]).cast(pl.Duration("ms")),
        pa.array([100, 2500], pa.duration("ms")),
        pa.array([0.1, 2.5], pa.float32()).dictionary_encode(),
        pa.array(["0.1", "2.5"], pa.string_view()),
    ],
    ids=lambda column: type(column).__name__,
)
def test_any_type_of_number_is_the_same_number(card, column):
    rest = {"tile": 8, "dtype": "fp8", "fused": True}
    assert card.price({"m": column} | rest).tolist() == card.price({"m": [0.1, 2.5]} | rest).tolist()


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, object])
def test_hashes_that_a_float_cannot_tell_apart_stay_apart(dtype):
    frame = runs()
    first = 2**62 if dtype == np.int64 else 2**63
    frame["key"] = np.array([first + int(m) for m in frame["m"]], dtype=dtype)
    assert calibrate.fit(frame, model=MODEL, group="key", quick=True).runs.groups == 6


def test_a_list_of_words_is_a_set_of_them():
    frame = pd.DataFrame({"ops": [["exp"], [], {"exp", "erf"}, ("erf",)], "t": [3.0, 1.0, 7.0, 5.0]})
    model = {
        "measured": "t",
        "predict": "1 + a * has(ops, 'exp') + b * has(ops, 'erf')",
        "columns": {"ops": {"any_of": ["exp", "erf"]}},
        "coefficients": {"a": {"prior": 1}, "b": {"prior": 1}},
    }
    card = calibrate.fit(frame, model=model, quick=True, prior_weight=0)
    assert card.price(frame) == pytest.approx(frame["t"].to_numpy(), rel=1e-4)


def test_a_card_keeps_its_runs_when_the_caller_changes_them():
    table = KINDS["arrays"](runs())
    card = calibrate.fit(table, model=MODEL)
    before = card.report().html
    table["m"][:] = 1
    assert card.report().html == before


def test_durations_keep_their_nanoseconds():
    model = "name = 'one'\nmeasured = 't'\npredict = 'a * x'\ncoefficients.a.prior = 1e-8\n"
    rows = [{"x": x, "t": pd.Timedelta(7 * x, "ns")} for x in range(1, 9)]
    assert calibrate.fit(rows, model=model, quick=True, prior_weight=0).coefficients["a"].value == pytest.approx(7e-9)
