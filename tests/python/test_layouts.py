"""Files as tools write them, and long tables in memory."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import MODEL, runs

import calibrate

QUICK = {"model": MODEL, "quick": True, "starts": 1}


def values(card):
    return {name: estimate.value for name, estimate in card.coefficients.items()}


def test_a_document_and_a_table_with_no_header_give_the_card_of_their_frame():
    frame = runs()
    expected = calibrate.fit(frame, **QUICK)
    rows = frame.to_dict("records")
    Path("runs.json").write_text(json.dumps({"warm": rows[:2], "timed": rows}))
    frame.to_csv("bare.csv", header=False, index=False)
    with pytest.raises(calibrate.Error, match="`rows_at=`"):
        calibrate.fit("runs.json", **QUICK)
    for path, options in [("runs.json", {"rows": "timed"}), ("bare.csv", {"header": list(frame)})]:
        assert values(calibrate.fit(path, **options, **QUICK)) == values(expected)
    assert np.array_equal(expected.price("runs.json", rows_at="warm"), expected.price(frame[:2]))


def test_a_long_frame_is_joined_for_a_fit_and_never_priced_row_by_row():
    frame = runs()
    long = frame.reset_index().melt(id_vars="index")
    card = calibrate.fit(long, pivot={"by": "index", "name": "variable", "value": "value"}, **QUICK)
    assert values(card) == values(calibrate.fit(frame, **QUICK))
    assert isinstance(card.predict(frame), pd.DataFrame)
    with pytest.raises(calibrate.Error, match="missing"):
        card.predict(long)


def test_a_skipped_table_is_a_warning():
    Path("chip").mkdir()
    runs().to_csv("chip/runs.csv", index=False)
    runs().to_json("chip/more.json", orient="records")
    with pytest.warns(calibrate.CalibrateWarning, match="Did not read `more.json`"):
        alone = calibrate.fit("chip", **QUICK)
    assert calibrate.fit("chip", tables=["*.csv", "*.json"], **QUICK).runs.read == 2 * alone.runs.read
