//! Parquet as pandas, polars and pyarrow write it; see `tests/fixtures/formats/write.py`.

use calibrate::limits;
use rand::Rng;

use crate::generate;
use crate::runs::{LINE, fitted, fixture, gzip, read, refusal, times, values};
use crate::workdir::{Workdir, assert_mentions, records, repo};

const WRITERS: [&str; 3] = ["pandas.parquet", "polars.parquet", "pyarrow.parquet"];
const TIMES: [f64; 4] = [3.2, 3.4, 4.0, 5.0];

/// The fixture is pyarrow's `write_table` of the CSV file.
#[test]
fn it_gives_the_same_coefficients_as_csv() {
    let (parquet, csv) =
        (fixture("streams.parquet"), std::fs::read(repo("measurements/ddr4-2400/streams.csv")).unwrap());
    assert_eq!(values(&fitted("demand", "", &parquet)), values(&fitted("demand", "", &csv)));
    assert_eq!(values(&fitted("demand", "", gzip(&parquet))), values(&fitted("demand", "", csv)));
    assert_mentions(&refusal("demand", "", &parquet[..parquet.len() / 2]), &["Parquet file cannot be read"]);
}

#[test]
fn every_type_of_number_gives_its_digits_and_a_duration_its_seconds() {
    for file in WRITERS {
        for column in ["t", "single", "decimal", "duration"] {
            assert_eq!(times(&format!("columns.t = '{column}'"), fixture(file)), TIMES, "{file} {column}");
        }
        assert_eq!(times("columns.t = 'nullable'", fixture(file)), [1.0, 3.0, 4.0]);
        assert_eq!(times("where = \"kind == 'b' and flag and day == '2026-03-01'\"", fixture(file)), [3.4, 5.0]);
    }
    for mapping in ["half", "end - start", "number(grid, 1)"] {
        assert_eq!(times(&format!("columns.t = '{mapping}'"), fixture("pyarrow.parquet")), [10.0, 20.0, 50.0, 100.0]);
    }
    assert_eq!(times("columns.t = '`time.median`'", fixture("polars.parquet")), TIMES);
}

#[test]
fn every_column_comes_back_beside_its_prediction() {
    let dir = Workdir::new();
    dir.write("line.toml", LINE);
    for file in WRITERS {
        dir.write("runs.parquet", fixture(file)).ok(&["fit", "runs.parquet", "--model", "line.toml", "--quick"]);
        let output = dir.ok(&["predict", "fits/runs.json", "runs.parquet"]).stdout;
        assert!(!output.contains("unreadable"), "{output}");
        let row = &records(&output)[1];
        assert_eq!([&row["x"], &row["at"], &row["nullable"]], ["20", "2026-03-01T12:00:00", ""], "{file}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn only_the_columns_that_are_read_are_unpacked_and_held_to_the_limit() {
    use crate::test_limits::{capped, files};
    let dir = files(LINE, fixture("large_column.parquet"));
    capped(&dir, 0);
    dir.write("calibrate.toml", "where = \"note != ''\"");
    assert_mentions(&capped(&dir, 2), &["column 3 (`note`)", "over the limit of 512 MiB"]);
    assert_mentions(&capped(&files(LINE, fixture("many_rows.parquet")), 2), &["over the limit of 512 MiB"]);
}

#[test]
fn a_damaged_file_gives_real_times_or_is_refused_with_a_remedy() {
    let (rng, mut refused) = (&mut generate::rng(1), 0);
    for mut bytes in WRITERS.map(fixture).into_iter().cycle().take(600) {
        for _ in 0..5 {
            let at = rng.random_range(4..bytes.len());
            bytes[at] = rng.random();
        }
        match read(LINE, "where = \"has(kind, '') and decimal != 'a'\"", &bytes) {
            Ok(data) => assert!(data.times().iter().all(|&time| time > 0.0 && time.is_finite())),
            Err(error) => refused += usize::from(error.remedy().is_some_and(|_| error.file().is_some())),
        }
    }
    assert!((60..590).contains(&refused), "{refused}");
}

#[test]
fn columns_are_read_up_to_the_limit_of_nesting() {
    // A footer alone, in Thrift's compact protocol: a column `x` inside groups named `a`. No writer would go so deep.
    let nested = |depth: usize| {
        let count = [0, 7, 14].map(|shift| ((depth + 1) >> shift) as u8 & 0x7f | if shift < 14 { 0x80 } else { 0 });
        let (root, group) = (b"\x48\x01r\x15\x02\0", b"\x35\x02\x18\x01a\x15\x02\0".repeat(depth - 1));
        let column_and_rest = b"\x15\x02\x25\x02\x18\x01x\0\x16\0\x19\x0c\0";
        let footer = [&b"\x15\x02\x19\xfc"[..], &count, root, &group, column_and_rest].concat();
        refusal(LINE, "", [&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat())
    };
    assert_mentions(&nested(limits::DATA_NESTING), &["the nearest header is `a.a."]);
    for depth in [limits::DATA_NESTING + 1, 200_000] {
        assert_mentions(&nested(depth), &["over the limit of 127 levels"]);
    }
}
