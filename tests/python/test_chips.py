"""Joined tables, families of chips and totals, from tables in memory."""

import numpy as np
import pandas as pd
import pytest

import calibrate

MODEL = {
    "measured": "t",
    "id": [],
    "predict": "launch + bytes / (share * peak)",
    "coefficients": {"launch": {"prior": 1}, "share": {"prior": 1}},
}
SHEETS = pd.DataFrame({"gpu": ["a", "b", "c", "d"], "peak": [2.0, 5.0, 8.0, 20.0]})


def generated():
    runs = pd.DataFrame({"gpu": np.repeat(["a", "b", "c"], 20), "bytes": np.tile(np.geomspace(1, 900, 20), 3)})
    return runs.assign(t=2 + runs.bytes / (0.8 * runs.merge(SHEETS).peak))


def test_a_family_prices_a_new_chip_from_its_data_sheet(tmp_path):
    card = calibrate.fit(generated(), model=MODEL, join=SHEETS, chip="gpu", splits=1)
    assert card.chips["b"].data_sheet == {"peak": 5.0}
    assert card.metrics.new_chip.mape < 1e-4

    new = pd.DataFrame({"gpu": ["d", "a"], "bytes": [160.0, 16.0]})
    SHEETS.to_csv(tmp_path / "gpus.csv", index=False)
    for sheets in (SHEETS, [SHEETS], tmp_path / "gpus.csv"):
        assert card.price(new, join=sheets) == pytest.approx([12.0, 12.0], rel=1e-4)
    with pytest.raises(calibrate.Error, match="`gpu` = `e`"):
        card.price(new.assign(gpu="e"), join=SHEETS)


def test_totals_give_the_constants_of_their_rows():
    rows = generated().assign(network=np.arange(60) // 5, count=3)
    totals = (rows.t * rows["count"]).groupby(rows.network).sum().rename("t").reset_index()
    card = calibrate.fit(
        rows.drop(columns="t"), model=MODEL, join=SHEETS, totals=totals, by="network", weight="count", quick=True
    )
    assert (card.runs.totals.runs, card.runs.totals.rows) == (12, 60)
    assert card.coefficients["share"].value == pytest.approx(0.8, rel=1e-4)
