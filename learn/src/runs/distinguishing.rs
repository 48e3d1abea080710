//! Chooses the few columns that tell a table's alternatives apart, to name those that have no label.

use foldhash::HashSet;

use crate::model::definition::Model;
use crate::model::frame::{Frame, hash_of};

/// A larger table is judged on this many stretches of rows, each of which holds whole groups or much of one.
const STRETCHES: usize = 64;
const STRETCH_ROWS: usize = 256;

/// The columns that a row shares with its group, or where nothing is ranked with its problem.
pub fn shared_columns(model: &Model) -> &[usize] {
    if model.group.is_empty() { &model.problem } else { &model.group }
}

/// The number of different combinations of values that the `chosen` columns have in some rows.
pub(super) fn count_combinations(
    values: &[impl AsRef<[f64]>],
    chosen: &[usize],
    rows: impl Iterator<Item = usize>,
) -> usize {
    rows.map(|row| hash_of(chosen, |column| values[column].as_ref()[row])).collect::<HashSet<_>>().len()
}

/// The columns, in the model's order. `row_at` lists the frame's rows a group at a time.
///
/// Those with the fewest values are tried first: a tile size or a flag is a choice, and a count of cycles follows from
/// the choices.
pub fn distinguishing_columns(model: &Model, frame: &Frame, row_at: impl Fn(usize) -> usize) -> Vec<usize> {
    let starts = (0..frame.rows).step_by(frame.rows.div_ceil(STRETCHES).max(STRETCH_ROWS));
    let rows: Vec<_> = starts.flat_map(|start| start..frame.rows.min(start + STRETCH_ROWS)).map(row_at).collect();
    let kinds_of_row = |columns: &[usize]| count_combinations(&frame.values, columns, rows.iter().copied());
    let mut order: Vec<_> = (0..model.columns.len()).collect();
    order.sort_by_cached_key(|column| (!model.id.contains(column), kinds_of_row(&[*column])));

    let mut columns = shared_columns(model).to_vec();
    let mut told_apart = kinds_of_row(&columns);
    for column in order {
        if told_apart == rows.len() {
            break;
        }
        columns.push(column);
        match kinds_of_row(&columns) {
            more if more > told_apart => told_apart = more,
            _ => columns.truncate(columns.len() - 1),
        }
    }
    let mut chosen = columns.split_off(shared_columns(model).len());
    chosen.sort_unstable();
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_choices_are_taken_and_not_what_follows_from_them() {
        let model = "name = ''\nmeasured = 't'\nid = []\ngroup = ['m']\npredict = 'steps + tile + lanes + m + one'";
        let model = Model::parse(model, "").unwrap();
        let cell = |name: &str, row: usize| {
            let (m, tile, lanes) = (100 + row / 4, 1 + row % 2, 3 + row / 2 % 2);
            let cells = [("m", m), ("tile", tile), ("lanes", lanes), ("steps", m * tile * lanes), ("one", 1)];
            cells.into_iter().find(|cell| cell.0 == name).unwrap().1 as f64
        };
        let values = model.columns.iter().map(|column| (0..12).map(|row| cell(&column.name, row)).collect()).collect();
        let chosen = distinguishing_columns(&model, &Frame { values, levels: Vec::new(), rows: 12 }, |row| row);
        assert_eq!(chosen.iter().map(|&column| &*model.columns[column].name).collect::<Vec<_>>(), ["tile", "lanes"]);
    }
}
