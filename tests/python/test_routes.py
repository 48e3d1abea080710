"""The package's routes give the prices of the command, on random cards with mappings, `valid` and `where`."""

import io
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import KINDS, MODEL, command, runs

import calibrate

DIRTY = ["bf16", "fp8", " FP8 ", "Bf16", "fp4", "half"]


def random_card(rng):
    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    columns = one_of({}, {"tile": "tile * 2"}, {"tile": "if(fused, tile, number(grid, 2))"})
    columns |= one_of({}, {"dtype": "if(dtype == 'half', 'bf16', dtype)"})
    return calibrate.fit(
        runs().assign(kind="gemm", grid="2x8"),
        model=MODEL | one_of({}, {"valid": "m * tile < 4000"}),
        columns=columns,
        valid=one_of(None, "tile > 4 or m < 16"),
        where=one_of(None, "kind == 'gemm' and us > 0"),
        inputs=[],
        quick=True,
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(4))
def test_tables_arrays_and_single_rows_get_the_commands_prices_and_winners(seed):
    rng = np.random.default_rng(seed)
    card = random_card(rng)
    cells = {"m": [4, 32, 128], "tile": [4, 16, 64], "dtype": DIRTY, "fused": [False, True]}
    cells |= {"kind": ["gemm", "copy", "GEMM "], "grid": ["2x8", "(4, 4)"]}
    frame = pd.DataFrame({name: rng.choice(values, 60) for name, values in cells.items()}).assign(row=range(60))
    card.save("card.json")
    frame.to_csv("rows.csv", index=False)

    def printed(*flags):
        return pd.read_csv(io.StringIO(command("predict", "card.json", "rows.csv", *flags)), index_col="row")

    ranked, can_run = printed(), printed("--top", 60)
    expected = can_run["predicted"].reindex(frame["row"]).to_numpy()
    found = card.predict(frame).set_index("row")
    assert found["rank"].to_dict() == ranked["rank"].to_dict()
    assert found["predicted"].to_numpy() == pytest.approx(ranked["predicted"].to_numpy(), rel=1e-12)

    Path("cost.py").write_text(card.export("python"))
    exported, rows = runpy.run_path("cost.py"), frame.to_dict("records")
    routes = [card.price(KINDS[kind](frame)) for kind in ["pandas", "polars", "arrays", "records"]]
    routes += [exported["predict"](KINDS[kind](frame)) for kind in ["pandas", "polars", "arrays"]]
    routes += [[card.price([row])[0] for row in rows], [exported["predict"](row) for row in rows]]
    for times in routes:
        assert times == pytest.approx(expected, rel=1e-12, nan_ok=True)
    ordered = frame.assign(tier=exported["tier"](frame), time=expected).dropna().sort_values(["tier", "time", "row"])
    assert sorted(ordered.groupby("m")["row"].first()) == list(printed("--best").index)
