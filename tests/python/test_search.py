import concurrent.futures
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import KINDS, MODEL, TRUTH, as_frame, candidates, command, runs, simulate, true_time

import calibrate

KEYS = ["m", "tile", "dtype", "fused"]


def times_of(batch):
    return true_time(as_frame(batch).astype({"m": float, "tile": float, "fused": bool})).tolist()


@pytest.mark.parametrize("goal", ["card", "best"])
def test_it_chooses_what_the_command_does_and_ends_with_its_card(card, goal):
    candidates().to_csv("candidates.csv", index=False)
    Path("model.toml").write_text("\n".join(card.model.file) + "\n")
    program = "import sys; m, tile = map(int, sys.argv[1:]); print(5 + m * tile / 32 + m * 16 / tile)"
    flags = ["--runs", "runs.csv", "-n", 16, "--model", "model.toml", "--goal", goal, "--seed", 4]
    command("measure", "candidates.csv", *flags, "--", sys.executable, "-S", "-c", program, "{m}", "{tile}")

    def time(row):
        return 5 + row["m"] * row["tile"] / 32 + row["m"] * 16 / row["tile"]

    stored = pd.read_csv("runs.csv")
    search = calibrate.Search(candidates(), model=MODEL, goal=goal, seed=4)
    for is_repeat, row in zip(stored.duplicated(KEYS), stored[KEYS].to_dict("records"), strict=True):
        search.tell(row, time(row)) if is_repeat else search.tell(time(search.ask()))
    pd.testing.assert_frame_equal(search.runs, pd.read_csv("runs.csv"), check_dtype=False)
    expected = Path("fits/runs.json").read_text()
    by_row = re.sub(r"runs\.csv line (\d+)", lambda found: f"runs row {int(found[1]) - 2}", expected)
    own_digest = re.compile(r'"card": "\w+"')
    assert own_digest.sub("", search.fit().to_json()) == own_digest.sub("", by_row)
    assert calibrate.measure(time, candidates(), n=16, model=MODEL, goal=goal, seed=4).card == search.fit()


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_batches_and_results_are_in_the_candidates_kind(kind):
    table = kind(candidates())
    search = calibrate.Search(table, model=MODEL)
    for _ in range(3):
        batch = search.ask(8)
        search.tell(batch, times_of(batch))
    assert {type(one) for one in [batch, search.runs, search.best, search.pending]} == {type(table)}
    told = as_frame(search.runs)
    assert len(told.drop_duplicates(KEYS)) == 24 and len(as_frame(search.pending)) == 0
    assert sorted(as_frame(search.best)["us"]) == sorted(told.groupby("m")["us"].min())
    assert {name: one.value for name, one in search.fit().coefficients.items()} == pytest.approx(TRUTH, rel=0.02)


def test_results_may_be_late_out_of_order_or_failed():
    search = calibrate.Search(candidates(), model=MODEL, goal="best", runs="runs.csv")
    first, second, third = search.ask(7), search.ask(4), search.ask(3)
    assert len({*first.index, *second.index, *third.index}) == 14 == len(search.pending)
    with pytest.raises(calibrate.Error, match="tell\\(batch, times\\)"):
        search.tell([1.0, 2.0, 3.0])
    for row in reversed(third.to_dict("records")):
        search.tell(row, simulate(row))
    search.tell(second.assign(us=true_time).astype({"m": float, "fused": int})[::-1])
    assert search.pending.index.equals(first.index)
    search.tell(first, [None, np.nan, np.inf, 0, "OOM", MemoryError(), TimeoutError()])
    assert search.runs["us"].isna().tolist() == [False] * 7 + [True] * 7
    assert pd.read_csv("runs.csv")["us"].tolist()[7:] == ["failed"] * 6 + ["timeout"]
    assert search.fit().failures.runs == 7 and "14 runs, 7 failed, 0 pending" in repr(search)


def test_asking_again_undoes_a_lucky_time_and_a_stray_failure():
    search = calibrate.Search(pd.DataFrame({"tile": [1, 2, 3, 4]}), goal="best")
    batch = search.ask(4).sort_values("tile")
    search.tell(batch, [None, 2.25, 3.25, 0.5])
    while len(batch := search.ask_again()):
        search.tell(batch, batch["tile"] + 0.25)
    assert search.best.to_dict("records") == [{"tile": 1, "time": 1.25}]


def test_times_that_are_told_with_units_are_stored_in_one():
    search = calibrate.Search(candidates(), model=MODEL)
    search.tell(search.ask(3), ["800 ns", "1.2 ms", "5"])
    assert search.runs["us"].tolist() == [0.8, 1200, 5]


def test_a_cancelled_job_is_not_stored_and_is_asked_for_again():
    search = calibrate.Search(candidates())
    batch = search.ask(3)
    search.tell(batch, [np.timedelta64(5, "ns"), concurrent.futures.CancelledError(), "preempted"])
    assert search.runs["time"].tolist() == [5e-9] and search.ask(2).index.equals(batch.index[1:])


def test_a_table_with_a_bad_time_is_not_stored_in_part():
    search = calibrate.Search(candidates(), model=MODEL)
    batch = search.ask(3)
    with pytest.raises(calibrate.Error) as raised:
        search.tell(batch, [1.0, 2.0, "3 apples"])
    assert (raised.value.row, raised.value.column) == (2, "us")
    for bad in [(batch,), (batch, [1.0]), (batch[["m"]], [1, 2, 3]), (batch.assign(ms=1),)]:
        with pytest.raises(calibrate.Error):
            search.tell(*bad)
    assert (len(search.runs), len(search.pending)) == (0, 3)


def test_what_is_withdrawn_may_be_asked_again_and_nothing_else():
    search = calibrate.Search(candidates(sizes=[4]))
    batch = search.ask(99)
    assert (len(batch), len(search.ask())) == (20, 0)
    search.withdraw(batch[:5])
    assert set(search.ask(99).index) == set(batch.index[:5])
    search.withdraw()
    assert len(search.pending) == 0


def test_it_goes_on_from_a_table_or_a_file_of_runs():
    done = runs().sample(100, random_state=0)
    done.to_csv("runs.csv", index=False)
    for source in [done, "runs.csv"]:
        with calibrate.Search(candidates(), model=MODEL, runs=source) as search:
            assert set(search.ask(99).index) == set(runs().index) - set(done.index)
    with pytest.raises(calibrate.Error, match="closed"):
        search.ask()


def test_two_searches_cannot_share_a_file():
    with calibrate.Search(candidates(), runs="runs.csv"), pytest.raises(calibrate.Error, match="is using this file"):
        calibrate.Search(candidates(), runs="runs.csv")


def test_threads_never_get_the_same_candidate():
    search = calibrate.Search(candidates(), model=MODEL, goal="best")

    def work(_):
        batch = search.ask(2)
        search.tell(batch, true_time(batch))

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(24)))
    assert len(search.runs.drop_duplicates(KEYS)) == 48


def test_a_search_with_no_model_finds_the_best_of_a_smooth_space():
    space = pd.DataFrame([(a, b) for a in range(1, 41) for b in range(1, 41)], columns=["a", "b"])

    def time(rows):
        return rows["a"] + 400 / rows["a"] + rows["b"] + 81 / rows["b"]

    search = calibrate.Search(space, goal="best")
    space["a"] = 0
    for _ in range(8):
        search.tell(time(search.ask(4)))
    # The least is 2 * 20 + 2 * 9, and one row in 80 is within 0.5% of it.
    assert search.best["time"].item() <= 58 * 1.005


def test_a_series_is_matched_to_the_rows_by_its_index():
    search = calibrate.Search(candidates(), model=MODEL)
    for told in [lambda times: times, lambda times: {"us": times}]:
        batch = search.ask(6)
        with pytest.raises(calibrate.Error, match="to_numpy"):
            search.tell(batch, told(true_time(batch).reset_index(drop=True)))
        search.tell(batch, told(true_time(batch)[::-1]))
    search.tell(true_time(search.ask(6))[::-1])
    assert len(search.runs) == 18 and np.allclose(search.runs["us"], true_time(search.runs))


def test_a_dict_of_series_is_matched_by_index_too(card):
    columns = dict(runs().items()) | {"tile": runs()["tile"].sort_values()}
    assert card.price(columns).tolist() == card.price(runs()).tolist()


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "records"])
def test_runs_have_the_candidates_own_cells_even_once_it_is_closed(kind):
    offered = pd.DataFrame(
        {"shape": [[16, 16], [16, 32], [64, 32]], "version": ["1.10", "2", "3"], "stages": [1, 2, 3]}
    )
    with calibrate.Search(KINDS[kind](offered), goal="best", runs="runs.csv") as search:
        batch = search.ask(3)
        search.tell(batch, iter(as_frame(batch)["stages"].tolist()))
    best = as_frame(search.best).iloc[0]
    assert (list(best["shape"]), best["version"], best["stages"]) == ([16, 16], "1.10", 1)
