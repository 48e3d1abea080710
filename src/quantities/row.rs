//! A simulator's own value as one row of a model's table.

use std::io::Write;

use crate::text::csv_writer;

/// A value that is one row of a model's table. Implement it to fit and price a type of your own.
pub trait Row {
    /// The model that [`fit_runs`](crate::fit_runs) fits: a built-in one's name, or a file's path.
    const MODEL: &'static str;
    /// The column of the measured time.
    const MEASURED: &'static str;
    /// The columns that [`Row::values`] gives, in order.
    const COLUMNS: &'static [&'static str];

    /// One number for each of [`Row::COLUMNS`]: 1 for true, and for a text column the position of
    /// its value among [`Row::levels`].
    fn values(&self) -> impl AsRef<[f64]>;

    /// The values that a text column may take; none for a column of numbers.
    fn levels(_column: &str) -> Vec<String> {
        Vec::new()
    }

    /// Further columns that name or group the row and are not priced, the same ones for every row.
    fn labels(&self) -> Vec<(&'static str, &str)> {
        Vec::new()
    }
}

/// Writes runs and their times as a CSV file that `calibrate fit` reads.
///
/// ```
/// use calibrate::Demand;
///
/// let command = Demand { weights: 4096.0, ..Demand::default() }.at_peak(2e10);
/// let mut file = Vec::new();
/// calibrate::write_csv(&mut file, &[(command, 0.25)])?;
/// assert!(file.ends_with(b"peak_bytes_per_s,seconds\n4096,0,0,0,0,0,20000000000,0.25\n"));
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_csv<R: Row>(output: impl Write, runs: &[(R, f64)]) -> std::io::Result<()> {
    let mut writer = csv_writer(output);
    let labels = runs.first().map(|(row, _)| row.labels()).unwrap_or_default();
    writer.write_record(labels.iter().map(|(name, _)| name).chain(R::COLUMNS).chain([&R::MEASURED]))?;
    let levels: Vec<_> = R::COLUMNS.iter().map(|column| R::levels(column)).collect();
    for (row, time) in runs {
        row.labels().iter().try_for_each(|(_, label)| writer.write_field(label))?;
        for (&value, levels) in row.values().as_ref().iter().zip(&levels) {
            writer.write_field(levels.get(value as usize).cloned().unwrap_or_else(|| value.to_string()))?;
        }
        writer.write_record([time.to_string()])?;
    }
    writer.flush()
}
