import dataclasses
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import KINDS, MODEL, TRUTH, candidates, command, runs, true_time

import calibrate


@pytest.fixture(scope="module")
def card():
    return calibrate.fit(runs(noise=0.001), model=MODEL)


def with_half_the_traffic(rows):
    return true_time(rows) - TRUTH["c_byte"] / 2 * rows["m"] * 64 / rows["tile"] * np.where(rows["fused"], 0.5, 1)


@pytest.mark.parametrize("change", [{"c_byte": "c_byte / 2"}, {"c_byte": np.float64(0.1)}, "c_byte=c_byte/2"])
def test_a_change_gives_the_times_and_gains_of_that_chip(card, change):
    rows = candidates()
    was, now = true_time(rows), with_half_the_traffic(rows)
    predicted = card.predict(rows, set=change)
    assert list(predicted.columns[-2:]) == ["was", "speedup"]
    assert predicted["speedup"].to_numpy() == pytest.approx((was / now).to_numpy(), rel=2e-3)
    gains = {gain.group: gain for gain in card.what_if(rows, set=change).groups}
    for m, group in rows.groupby("m").groups.items():
        gain = gains[f"m={m}"]
        assert gain.speedup == pytest.approx(was[group].min() / now[group].min(), rel=2e-3)
        assert gain.winner.line == now[group].idxmin()
        assert (gain.old_winner or gain.winner).line == was[group].idxmin()


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_total_weighs_each_groups_winner(card, kind):
    rows = candidates().assign(count=lambda rows: 256 // rows["m"])
    expected = (true_time(rows) * rows["count"]).groupby(rows["m"]).min().sum()
    total = card.total(kind(rows), weight="count")
    assert total.low < expected < total.high < 1.01 * expected and total.groups == 6 and total.speedup is None
    assert card.predict(kind(rows), total=True, weight="count") == total


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_totals_by_a_column_are_the_same_kind_of_table(card, kind):
    rows = candidates()
    totals = card.total(kind(rows), by="tile")
    assert type(totals) is type(card.predict(kind(rows)))
    totals = totals.to_pandas() if hasattr(totals, "to_pandas") else pd.DataFrame(totals)
    expected = true_time(rows).groupby([rows["tile"], rows["m"]]).min().groupby("tile").sum()
    assert list(totals) == ["tile", "predicted", "low", "high"] and list(totals["tile"]) == list(expected.index)
    assert totals["predicted"].to_numpy() == pytest.approx(expected.to_numpy(), rel=2e-3)


@pytest.mark.parametrize("values", [{"c_byte": np.array([0.2, 0.1])}, {"c_byte": [0.2, "c_byte/2"]}, "c_byte=0.2,0.1"])
def test_a_sweep_gives_the_winners_of_each_chip(card, values):
    rows = candidates()
    table = card.predict(rows, sweep=values)
    winners = [times.groupby(rows["m"]).idxmin() for times in (true_time(rows), with_half_the_traffic(rows))]
    assert table["c_byte"].to_numpy() == pytest.approx([0.2] * 6 + [0.1] * 6, rel=2e-3)
    pd.testing.assert_frame_equal(table[list(rows)], rows.loc[pd.concat(winners)].reset_index(drop=True))


def test_a_sweep_and_its_plot_are_those_of_the_command(card):
    card.save("card.json")
    candidates().to_csv("rows.csv", index=False)
    flags = "--total --by dtype --sweep launch=1.0,9.0 --sweep rate=rate,2*rate --plot command.svg"
    printed = pd.read_csv(io.StringIO(command("predict", "card.json", "rows.csv", *flags.split())))
    grid = {"launch": [1, 9], "rate": ["rate", "2*rate"]}
    sweep = card.sweep("rows.csv", grid, total=True, by="dtype", plot="python.svg")
    pd.testing.assert_frame_equal(pd.DataFrame(sweep.table), printed)
    assert sweep.plot.svg == Path("python.svg").read_text() == Path("command.svg").read_text()


def test_the_answers_are_those_of_the_commands(card):
    card.save("card.json")
    candidates().to_csv("rows.csv", index=False)
    explained = card.explain("rows.csv", where="m > 8")
    assert explained.text == command("explain", "card.json", "rows.csv", "--where", "m > 8")
    printed = json.loads(command("explain", "card.json", "rows.csv", "--where", "m > 8", "--json"))
    assert dataclasses.asdict(explained) == printed | {"text": explained.text}
    printed = json.loads(command("predict", "card.json", "rows.csv", "--total", "--set", "rate=2*rate", "--json"))
    assert dataclasses.asdict(card.total("rows.csv", set={"rate": "2 * rate"})) == printed


def test_a_bad_question_names_the_argument(card):
    rows = candidates()
    for ask, cause in [
        (lambda: card.predict(rows, set={"c_bite": 1}), "nearest is `c_byte`"),
        (lambda: card.predict(rows, set={"m": 1}), "`columns=`"),
        (lambda: card.predict(rows, set=2), "`set=`"),
        (lambda: card.predict(rows, set={"c_byte": None}), "`set=`"),
        (lambda: card.what_if(rows, set={}), "`set=`"),
        (lambda: card.predict(rows, weight="m"), "total=True"),
        (lambda: card.predict(rows, total=True, terms=True), "total=True"),
        (lambda: card.total(rows, weight=rows["m"]), "name of a column"),
        (lambda: card.predict(rows, by="m"), "total=True"),
        (lambda: card.predict(rows, plot="sweep.svg"), "`sweep=`"),
        (lambda: card.predict(rows, sweep="launch=1,2", top=2), "no use"),
        (lambda: card.sweep(rows, [1, 2]), "Give a dict"),
        (lambda: card.sweep(rows, {}), "nothing to sweep"),
        (lambda: card.sweep(rows, {"launch": []}), "is empty"),
        (lambda: card.sweep(rows, {"launch": [None]}), "`sweep=`"),
        (lambda: card.sweep(rows, {"launch": range(1001)}), "the limit is 1000"),
    ]:
        with pytest.raises(calibrate.Error, match=cause):
            ask()
