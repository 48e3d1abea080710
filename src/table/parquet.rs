//! Parquet, through polars.

use std::io::Cursor;

use polars::prelude::{AnyValue, ParquetReader, PolarsError, SerReader};

use super::lines::too_many_columns;
use super::source::Converted;
use crate::{Error, Result, limits};

pub(super) fn convert(bytes: Vec<u8>) -> Result<Converted> {
    let damaged = |cause: PolarsError| {
        Error::data(format!("the Parquet file cannot be read: {cause}")).with_remedy("Write it again.")
    };
    let mut reader = ParquetReader::new(Cursor::new(bytes));
    let columns = reader.schema().map_err(damaged)?.len();
    if columns > limits::COLUMNS {
        return Err(too_many_columns());
    }
    // Checked from the footer, before a small file can unpack into a huge frame.
    if reader.num_rows().map_err(damaged)?.saturating_mul(8 * columns) as u64 > limits::STREAM_BYTES {
        return Err(Error::limit(format!(
            "unpacked, the table is over the limit of {} MiB",
            limits::STREAM_BYTES >> 20
        ))
        .with_remedy("Split it into several files; the tables of one directory are pooled."));
    }
    let frame = reader.set_rechunk(true).finish().map_err(damaged)?;
    let mut converted = Converted::new();
    converted.push_row(0, frame.columns().iter().map(|column| column.name().as_str()))?;
    for row in 0..frame.height() {
        let cells = frame.columns().iter().map(|column| column.get(row).map(cell));
        let cells = cells.collect::<Result<Vec<_>, _>>().map_err(damaged)?;
        converted.push_row(row + 1, cells.iter().map(String::as_str))?;
    }
    Ok(converted)
}

fn cell(value: AnyValue) -> String {
    match value {
        AnyValue::Null => String::new(),
        // polars would round these for display.
        AnyValue::Float64(number) => number.to_string(),
        AnyValue::Float32(number) => number.to_string(),
        AnyValue::List(items) => items.rechunk().iter().map(cell).collect::<Vec<_>>().join("|"),
        other => other.str_value().into_owned(),
    }
}
