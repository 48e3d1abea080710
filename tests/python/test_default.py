import numpy as np
import pytest
from support import MODEL, command, runs, true_time

import calibrate


def flagged():
    rows = runs(noise=0.001)
    return rows.assign(now=(rows["tile"] == 8) & (rows["dtype"] == "fp8") & rows["fused"])


def test_a_card_is_scored_against_the_default_and_best_says_where_it_is_kept():
    rows = flagged()
    card = calibrate.fit(rows, model=MODEL, default="now")
    times = rows.assign(us=true_time(rows))
    speedups = times[times["now"]].set_index("m")["us"] / times.groupby("m")["us"].min()
    assert card.metrics.held_out.against_default.best.speedup == pytest.approx(np.exp(np.log(speedups).mean()), 5e-3)
    decisions = card.predict(rows, best=True).set_index("m")["decision"]
    assert list(decisions == "kept_default") == list(speedups == 1)


def test_missing_numbers_in_a_frame_are_read_as_a_files_empty_cells_are():
    rows = flagged()
    rows = rows.assign(tile=rows["tile"].mask(rows["now"]), now=np.where(rows["now"], 1.0, np.nan))
    rows.to_csv("runs.csv", index=False)
    command("fit", "runs.csv", "--measured", "us", "--group", "m", "--default", "now", "--quick")
    card = calibrate.fit(rows, measured="us", group="m", default="now", quick=True)
    of_file = calibrate.Card.load("fits/runs.json")
    assert (card.runs, card.manifest, card.metrics) == (of_file.runs, of_file.manifest, of_file.metrics)
    with pytest.warns(UserWarning, match="every default is kept"):
        assert card.predict(rows, best=True)["tile"].isna().all()
