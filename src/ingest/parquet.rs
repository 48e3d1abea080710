//! Parquet as typed columns, through polars.

use std::io::Cursor;

use polars::prelude::{AnyValue, Column, DataType, ParquetReader, PolarsError, PolarsResult, SerReader};

use super::lines::too_many_columns;
use crate::error::{Error, Result};
use crate::limits;
use crate::runs::array::Array;
use crate::runs::columns::Columns;

pub(super) fn columns(bytes: Vec<u8>) -> Result<Columns> {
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
    frame.columns().iter().try_fold(Columns::new(), |columns, column| {
        columns.with(column.name().as_str(), array(column).map_err(damaged)?)
    })
}

fn array(column: &Column) -> PolarsResult<Array> {
    Ok(match column.dtype() {
        DataType::Float64 => Array::numbers(column.f64()?.iter()),
        DataType::Float32 => Array::singles(column.f32()?.iter()),
        kind if kind.is_integer() => {
            let integers = (0..column.len()).map(|row| Ok(column.get(row)?.extract::<i128>()));
            Array::integers(integers.collect::<PolarsResult<Vec<_>>>()?)
        }
        _ => Array::text((0..column.len()).map(|row| column.get(row).map(label)).collect::<PolarsResult<Vec<_>>>()?),
    })
}

fn label(value: AnyValue) -> String {
    match value {
        AnyValue::Null => String::new(),
        AnyValue::List(items) => items.rechunk().iter().map(label).collect::<Vec<_>>().join("|"),
        // In a list, polars would round these for display.
        AnyValue::Float64(number) => number.to_string(),
        AnyValue::Float32(number) => number.to_string(),
        other => other.str_value().into_owned(),
    }
}
