//! Seeded property tests of the table reader.

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::generate;
use crate::runs::{LINE, gzip, read, refusal, times, utf16};
use crate::workdir::assert_mentions;

/// A table in a random dialect, written by the `csv` crate, and its times in rising order.
fn random_table(rng: &mut impl Rng, rows: usize) -> (String, Vec<f64>) {
    let delimiter = *b",;\t|".choose(rng).unwrap();
    let end = *[csv::Terminator::CRLF, csv::Terminator::Any(b'\n')].choose(rng).unwrap();
    let quoting = *[csv::QuoteStyle::Always, csv::QuoteStyle::Necessary].choose(rng).unwrap();
    let mark = *[".", ","].choose(rng).unwrap();
    let mut order = [0, 1, 2, 3];
    order.shuffle(rng);
    let mut writer =
        csv::WriterBuilder::new().delimiter(delimiter).terminator(end).quote_style(quoting).from_writer(Vec::new());
    writer.write_record(order.map(|column| ["X", " t", "Label", "a note"][column])).unwrap();
    let times: Vec<_> = (0..rows).map(|row| (400 * (row + 1) + rng.random_range(0..400)) as f64 / 4.0).collect();
    for (row, time) in times.iter().enumerate() {
        let mut text =
            || ["a, b", "\"q\"", "x;y", "two\nlines", "", "é|ü", "1.5", "7,25"].choose(rng).unwrap().to_string();
        let cells = [row.to_string(), format!("{time:.2}").replace('.', mark), text(), text()];
        writer.write_record(order.map(|column| &cells[column])).unwrap();
    }
    let title = *["", "Sweep of 3 March\n", "# a, \"b\n\n"].choose(rng).unwrap();
    (format!("{title}{}", String::from_utf8(writer.into_inner().unwrap()).unwrap()), times)
}

#[test]
fn a_table_in_any_dialect_gives_back_its_times() {
    let rng = &mut generate::rng(1);
    for _ in 0..1000 {
        let rows = rng.random_range(1..12);
        let (text, expected) = random_table(rng, rows);
        let bytes = match rng.random_range(0..8) {
            0 => gzip(&text),
            1 => utf16(&text, u16::to_le_bytes),
            _ => text.clone().into_bytes(),
        };
        assert!(read(LINE, "", &bytes).is_ok(), "{}\n{text}", refusal(LINE, "", &bytes));
        assert_eq!(times("", bytes), expected, "{text}");
    }
}

#[test]
fn a_table_of_several_megabytes_gives_back_its_times_and_places_a_fault() {
    let (text, expected) = random_table(&mut generate::rng(2), 80_000);
    assert!(text.len() > 2 << 20);
    assert!(times("", text) == expected);
    let plain: String = (1..=200_000).map(|row| format!("{row},{}\r\n", row + 1000)).collect();
    assert_eq!(times("", format!("x,t\r\n{plain}")).len(), 200_000);
    assert_mentions(&refusal(LINE, "", format!("x,t\r\n{plain}oops,7\r\n")), &["line 200002, column 1"]);
}

#[test]
fn a_damaged_table_gives_real_times_or_is_refused_with_a_remedy() {
    let rng = &mut generate::rng(3);
    let mut refused = 0;
    for _ in 0..5000 {
        let mut bytes = random_table(rng, 4).0.into_bytes();
        for _ in 0..rng.random_range(1..4) {
            let (at, byte) = (rng.random_range(0..=bytes.len()), *b"\",;\n\r\t#{-e.0\0\xff\xef".choose(rng).unwrap());
            match rng.random_range(0..5) {
                0 => bytes.truncate(at),
                1 => drop(bytes.drain(at..bytes.len().min(at + 3))),
                _ => bytes.insert(at, byte),
            }
        }
        match read(LINE, "", &bytes) {
            Ok(data) => assert!(data.times().iter().all(|&time| time > 0.0 && time.is_finite())),
            Err(error) => {
                assert!(error.file() == Some("runs.csv") && error.remedy().is_some(), "{error}");
                refused += 1;
            }
        }
    }
    assert!((500..4500).contains(&refused), "{refused}");
}
