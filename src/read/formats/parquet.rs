//! Parquet as typed columns, each of which is decoded only when something reads it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array as _, ArrayRef, ArrowPrimitiveType, make_array};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, Fields, TimeUnit};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::decode::too_large;
use super::parquet_footer::damaged;
use crate::error::Result;
use crate::limits;
use crate::runs::array::Array;
use crate::runs::columns::Columns;

/// Few enough that a batch of cells at the limit of a row fits in memory.
const BATCH_ROWS: usize = 256;

/// The reader asserts some of what a damaged file can break.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged("it is damaged")))
}

/// A field of a struct is a column too, named as a nested key of JSON is.
pub(super) fn columns(bytes: Vec<u8>) -> Result<Columns> {
    let file = Bytes::from(bytes);
    let load =
        |plain: bool| ArrowReaderMetadata::load(&file, ArrowReaderOptions::new().with_skip_arrow_metadata(plain));
    // A writer may describe a column by a type of its own, and Parquet's then serves.
    let metadata = guarded(|| load(false).or_else(|_| load(true)).map_err(damaged))?;
    let rows = usize::try_from(metadata.metadata().file_metadata().num_rows()).map_err(damaged)?;
    let mut found = Vec::new();
    leaves(metadata.schema().fields(), "", &[], &mut found);
    found.into_iter().try_fold(Columns::new(), |columns, (name, path, kind)| {
        let column = AssertUnwindSafe(Column { file: file.clone(), metadata: metadata.clone(), path, kind, rows });
        columns.with(&name, Array::deferred(rows, move || guarded(|| Column::decode(&column))))
    })
}

fn leaves(fields: &Fields, prefix: &str, path: &[usize], found: &mut Vec<(String, Vec<usize>, DataType)>) {
    for (index, field) in fields.iter().enumerate() {
        let (name, path) = (format!("{prefix}{}", field.name()), [path, &[index]].concat());
        match field.data_type() {
            DataType::Struct(inner) => leaves(inner, &format!("{name}."), &path, found),
            DataType::Dictionary(_, kind) => found.push((name, path, (**kind).clone())),
            kind => found.push((name, path, kind.clone())),
        }
    }
}

struct Column {
    file: Bytes,
    metadata: ArrowReaderMetadata,
    /// Its index among the file's fields, and then in each struct.
    path: Vec<usize>,
    kind: DataType,
    rows: usize,
}

impl Column {
    fn decode(&self) -> Result<Array> {
        let array = match &self.kind {
            DataType::Float64 => self.gathered(numbers::<Float64Type>, |values| Array::numbers(values)),
            DataType::Float16 | DataType::Float32 => {
                self.gathered(numbers::<Float32Type>, |values| Array::singles(values))
            }
            DataType::UInt64 => self.gathered(numbers::<UInt64Type>, |values| {
                Array::integers(values.collect::<Vec<_>>().iter().map(|value| value.map(i128::from)))
            }),
            kind if kind.is_integer() => self.gathered(numbers::<Int64Type>, |values| {
                let (values, missing): (Vec<_>, Vec<_>) =
                    values.map(|value| (value.unwrap_or(0), value.is_none())).unzip();
                Array::from_integers(values).with_missing(&missing)
            }),
            DataType::Duration(unit) => self.gathered(numbers::<Int64Type>, |values| {
                Array::numbers(values.map(|ticks| Some(ticks? as f64 / ticks_a_second(*unit))))
            }),
            // A decimal too, whose digits are then read as those of a CSV file are.
            _ => self.gathered(labels, |labels| Array::text(labels)),
        }?;
        if array.len() == self.rows { Ok(array) } else { Err(damaged("its footer gives another number of rows")) }
    }

    /// Builds an array of what `convert` makes of each batch, within the limit on its size.
    fn gathered<T>(
        &self,
        convert: fn(&ArrayRef) -> Result<Vec<T>, ArrowError>,
        build: impl FnOnce(&mut dyn Iterator<Item = T>) -> Array,
    ) -> Result<Array> {
        let over_limit = || too_large("unpacked, the column", limits::STREAM_BYTES);
        if self.declared_bytes() > limits::STREAM_BYTES {
            return Err(over_limit());
        }
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), self.metadata.clone());
        let field = ProjectionMask::roots(self.metadata.parquet_schema(), [self.path[0]]);
        let batches = builder.with_projection(field).with_batch_size(BATCH_ROWS).build().map_err(damaged)?;
        let (mut bytes, mut fault) = (0, None);
        let converted = batches.map(|batch| {
            let values = self.leaf_of(batch.map_err(damaged)?.column(0).clone()).map_err(damaged)?;
            bytes += values.to_data().get_slice_memory_size().map_err(damaged)? as u64;
            if bytes > limits::STREAM_BYTES { Err(over_limit()) } else { convert(&values).map_err(damaged) }
        });
        let array =
            build(&mut converted.map_while(|values| values.map_err(|error| fault = Some(error)).ok()).flatten());
        fault.map_or(Ok(array), Err)
    }

    /// What the footer says that the field unpacks to, at no less than 8 bytes a value.
    fn declared_bytes(&self) -> u64 {
        let schema = self.metadata.parquet_schema();
        let chunks = self.metadata.metadata().row_groups().iter().flat_map(|group| group.columns().iter().enumerate());
        let own = chunks.filter(|(leaf, _)| schema.get_column_root_idx(*leaf) == self.path[0]);
        own.map(|(_, chunk)| chunk.uncompressed_size().max(chunk.num_values().saturating_mul(8)).unsigned_abs())
            .fold(0, u64::saturating_add)
    }

    fn leaf_of(&self, field: ArrayRef) -> Result<ArrayRef, ArrowError> {
        let leaf = self.path[1..].iter().try_fold(field, |outer, &index| {
            let inner = outer.as_struct().column(index);
            match outer.nulls().filter(|_| inner.nulls().is_none() && !inner.data_type().is_null()) {
                Some(nulls) => inner.to_data().into_builder().nulls(Some(nulls.clone())).build().map(make_array),
                None => Ok(inner.clone()),
            }
        })?;
        cast(&leaf, &self.kind)
    }
}

fn ticks_a_second(unit: TimeUnit) -> f64 {
    match unit {
        TimeUnit::Second => 1.0,
        TimeUnit::Millisecond => 1e3,
        TimeUnit::Microsecond => 1e6,
        TimeUnit::Nanosecond => 1e9,
    }
}

fn numbers<T: ArrowPrimitiveType>(values: &ArrayRef) -> Result<Vec<Option<T::Native>>, ArrowError> {
    Ok(cast(values, &T::DATA_TYPE)?.as_primitive::<T>().iter().collect())
}

/// Each value as text, which is empty for a null. A list's items are joined by `|`.
fn labels(values: &ArrayRef) -> Result<Vec<String>, ArrowError> {
    fn shown<T: ToString>(numbers: Vec<Option<T>>) -> Vec<String> {
        numbers.iter().map(|number| number.as_ref().map(T::to_string).unwrap_or_default()).collect()
    }
    match values.data_type() {
        DataType::Float64 => numbers::<Float64Type>(values).map(shown),
        DataType::Float32 => numbers::<Float32Type>(values).map(shown),
        // A named zone would need the database of zones. The stored value is in UTC.
        DataType::Timestamp(unit, Some(_)) => labels(&cast(values, &DataType::Timestamp(*unit, None))?),
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            let lists = cast(values, &DataType::LargeList(item.clone()))?;
            let joined =
                |items: Option<ArrayRef>| items.map_or(Ok(String::new()), |items| Ok(labels(&items)?.join("|")));
            lists.as_list::<i64>().iter().map(joined).collect()
        }
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => {
            let text = |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
            Ok(cast(values, &DataType::LargeBinary)?.as_binary::<i64>().iter().map(text).collect())
        }
        _ => {
            let formatter = ArrayFormatter::try_new(values, &FormatOptions::new())?;
            (0..values.len()).map(|row| formatter.value(row).try_to_string()).collect()
        }
    }
}
