//! Writes rows: as CSV, and as aligned columns for a terminal.

use std::io::Write;

use comfy_table::{CellAlignment, Table, presets};

use crate::quantities::row::Row;

/// A CSV writer that quotes cells with a `#`, so that no row is read back as a comment.
pub(crate) fn csv_writer<W: std::io::Write>(output: W) -> csv::Writer<W> {
    csv::WriterBuilder::new().comment(Some(b'#')).from_writer(output)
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

/// Rows in aligned columns for a terminal, with no borders and no final line end. The first
/// `text_columns` are aligned left, and the rest right.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>, text_columns: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if index < text_columns { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_aligned_by_the_width_on_screen() {
        let rows = [["行列", "1"], ["abc", "100"]].map(|row| row.map(str::to_owned));
        assert_eq!(table(rows, 1), "行列    1\nabc   100");
    }
}
