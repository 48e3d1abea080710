import pickle
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import KINDS, MODEL, ROOT, candidates, runs

import calibrate
from calibrate._wording import in_python


def refusal(function, *arguments, **options):
    with pytest.raises(calibrate.Error) as raised:
        function(*arguments, **options)
    error = raised.value
    assert isinstance(error, ValueError) and error.kind != "internal" and not re.search(r"--[a-z]", str(error))
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    return error


def test_a_bad_cell_is_named_by_row_label_and_column(card):
    frame = runs().astype({"tile": object}).sample(frac=1, random_state=0)
    frame.iloc[7, 1] = "wide"
    for error in [refusal(calibrate.fit, frame, model=MODEL), refusal(card.price, frame), refusal(card.predict, frame)]:
        assert (error.row, error.label, error.column) == (7, frame.index[7], "tile")
        assert f"row 7 (index {frame.index[7]}), column `tile`: " in str(error) and error.remedy


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "records"])
def test_a_missing_cell_is_never_priced_as_zero(card, kind):
    frame = candidates().astype({"tile": "Int64"})
    frame.loc[9, "tile"] = None
    error = refusal(card.price, KINDS[kind](frame))
    assert (error.row, error.column) == (9, "tile") and "where=" not in error.remedy


def test_a_bad_cell_of_a_file_is_named_by_line():
    Path("runs.csv").write_text("m,tile,dtype,fused,us\n1,2,fp8,true,3\n1,x,fp8,true,3\n")
    error = refusal(calibrate.fit, "runs.csv", model=MODEL)
    assert (error.file, error.line, error.row, error.column) == ("runs.csv", 3, None, "tile")


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        (runs().rename(columns={"tile": "tiles"}), {}, 'columns={"tile": "tiles"}'),
        (runs(), {"model": None}, 'calibrate.fit(runs, measured="us", group='),
        (runs(), {"model": "nothing"}, "nothing"),
        (runs(), {"model": MODEL | {"predict": "launch +"}}, "`model=`"),
        (runs(), {"model": MODEL | {"predcit": "1"}}, "predcit"),
        (runs(), {"model": 3}, "`model=`"),
        (runs(), {"where": "m > 1e9"}, "`where=`"),
        (runs(), {"where": "m >"}, "`where=`"),
        (runs(), {"where": lambda row: True}, "An expression is text"),
        (runs(), {"where": runs()["m"] > 4}, "filter the table itself"),
        (runs(), {"measured": runs()["us"]}, "the name of the column"),
        (runs(), {"seed": -1}, "a whole number, 0 or more\n  Correct the argument"),
        (runs(), {"fix": {"launch": "a"}}, "at `fix.launch`: "),
        (runs(), {"model": MODEL | {"group": "m"}}, 'at `group`: invalid type: string "m", expected a list'),
        (runs(), {"model": MODEL | {"coefficients": {"bw": 50}}}, "at `coefficients.bw`: "),
        (runs(), {"model": MODEL | {"coefficients": {"bw": 50}}}, 'a dict such as {"prior": 5e-6}'),
        (runs().drop(columns="tile"), {}, "read at `terms.math` of `model=`"),
        (runs().iloc[0], {}, "One row is a dict"),
        (runs(), {"starts": 0}, "`starts=` is 0"),
        (runs(), {"seed": "x"}, "`seed=`"),
        (runs(), {"loss": "huber"}, "robust"),
        (runs(), {"threads": -1}, "`threads=`"),
        (runs(), {"fix": "launch"}, "Give a dict"),
        (runs(), {"fix": {"lanuch": 1}}, "lanuch"),
        (runs(), {"start_from": 3}, "`start_from=`"),
        (runs(), {"max_error": -1}, "`max_error=`"),
        (runs()[:0], {}, "runs"),
        (pd.concat([runs(), runs()[["m"]]], axis=1), {}, "`m`"),
        ({"m": [1, 2], "us": [1]}, {}, "same length"),
        ({"m": np.ones((2, 2)), "us": [1, 2]}, {}, "column `m`"),
        (runs().to_dict(), {}, "to_dict"),
        ({}, {}, "runs"),
        (np.ones((3, 3)), {}, "no table"),
        (None, {}, "no table"),
        (pl.from_pandas(runs()).lazy(), {}, "collect"),
        ("absent.csv", {}, "absent.csv"),
        (ROOT / "measurements", {"model": None}, "several data sets"),
    ],
)
def test_bad_input_is_refused_in_pythons_words(table, options, expected):
    assert expected in str(refusal(calibrate.fit, table, **{"model": MODEL} | options))


def test_a_card_is_no_model(card):
    assert "`.model`" in refusal(calibrate.fit, runs(), model=card).remedy


def test_an_unknown_keyword_names_the_nearest():
    with pytest.raises(TypeError, match="did you mean `rank_weight`"):
        calibrate.fit(runs(), rankweight=1)
    with pytest.raises(TypeError, match="start_from"):
        calibrate.fit(runs(), **{"from": "card.json"})


def test_no_message_of_the_library_names_a_flag_in_python():
    # These run or parse a command, which the package never does.
    of_commands = {"src/measure/origin.rs", "src/measure/output.rs", "src/spreadsheet.rs"}
    checked = 0
    for path in (path for folder in ["src", "learn/src", "price/src"] for path in (ROOT / folder).rglob("*.rs")):
        name = path.relative_to(ROOT).as_posix()
        if name in of_commands or re.match("src/(cmd|serve|export)/|src/report/(?!dest)", name):
            continue
        code = re.sub(r"(?m)^\s*//.*", "", path.read_text().split("#[cfg(test)]")[0])
        for literal in re.findall(r'"((?:[^"\\\n]|\\.|\\\n)*)"', code.replace("'\"'", "")):
            # A flag alone is a part of a message that other tests show whole.
            if re.search(r"(?<!^)--[a-z]|`calibrate ", literal):
                checked += 1
                assert not re.search(r"--[a-z]|`calibrate ", in_python(literal.replace('\\"', '"'))), (name, literal)
    assert checked > 30


def test_a_cell_that_looks_like_a_flag_stays_as_it_is():
    assert in_python("`--fast` is no number") == "`--fast` is no number"


def test_odd_tables_never_panic(card):
    odd = [None, np.nan, np.inf, -1, 0, 1e308, 2**70, "", "OOM", "\ud800", "\0", b"\xff", [1], {}, True, 1j, object()]
    generator = random.Random(0)
    for _ in range(150):
        table = runs()[: generator.choice([1, 2, 30])].to_dict("list")
        for _ in range(generator.randint(1, 3)):
            column = table[generator.choice(list(table))]
            column[generator.randrange(len(column))] = generator.choice(odd)
        if generator.random() < 0.2:
            table[generator.choice(odd[:12])] = table["m"]
        for call in [card.price, card.predict, lambda table: calibrate.fit(table, model=MODEL, quick=True, starts=1)]:
            try:
                call(table)
            except calibrate.Error as error:
                assert error.kind != "internal", table
