import io
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, command

import calibrate

FIXTURES = ROOT / "tests/fixtures/formats"
LINE = "name = 'line'\nmeasured = 't'\npredict = 'a + b * x'\ncoefficients = { a.prior = 1, b.prior = 1 }\n"


def constants(path, **options):
    card = calibrate.fit(path, model=LINE, quick=True, prior_weight=0, **options)
    return [card.coefficients[name].value for name in "ab"]


@pytest.mark.parametrize("writer", ["pandas", "polars", "pyarrow"])
def test_every_type_is_read_as_the_command_with_its_own_reader_reads_it(writer):
    path = FIXTURES / f"{writer}.parquet"
    for column in ["t", "single", "decimal", "duration"]:
        assert constants(path, columns={"t": column}) == pytest.approx([3, 0.02])
    assert constants(path, where="kind == 'b' and flag and day == '2026-03-01'") == pytest.approx([3, 0.02])
    Path("line.toml").write_text(LINE)
    shutil.copy(path, "runs.parquet")
    command("fit", "runs.parquet", "--model", "line.toml", "--quick")
    printed = command("predict", "fits/runs.json", "runs.parquet")
    assert "unreadable" not in printed
    assert pd.read_csv(io.StringIO(printed))["at"][1] == "2026-03-01T12:00:00"


def test_a_struct_gives_a_column_for_each_field_and_a_directory_its_files():
    Path("chip").mkdir()
    shutil.copy(FIXTURES / "polars.parquet", "chip")
    assert constants("chip", columns={"t": "`time.median`"}) == pytest.approx([3, 0.02])


def test_only_what_is_read_is_unpacked_and_held_to_the_limit():
    assert constants(FIXTURES / "large_column.parquet") == pytest.approx([3, 0.02])
    with pytest.raises(calibrate.Error, match="over the limit of 512 MiB"):
        constants(FIXTURES / "large_column.parquet", where="note != ''")
    with pytest.raises(calibrate.Error, match="over the limit of 512 MiB"):
        constants(FIXTURES / "many_rows.parquet")


def test_a_damaged_file_and_a_missing_pyarrow_are_named():
    data = (FIXTURES / "pandas.parquet").read_bytes()
    Path("damaged.parquet").write_bytes(data[:4] + bytes(200) + data[204:])
    with pytest.raises(calibrate.Error, match="Parquet file cannot be read"):
        constants("damaged.parquet")
    script = "import sys; sys.modules['pyarrow'] = None; import calibrate; calibrate.fit(sys.argv[1])"
    arguments = [sys.executable, "-c", script, FIXTURES / "streams.parquet"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert "pip install pyarrow" in done.stderr
