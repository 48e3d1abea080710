//! `residuals.csv`: each run's row as its table has it, and what the card makes of it.

use std::fmt::Write;

use super::prediction::Prediction;
use super::study::Study;
use crate::engine::tape::Tape;
use crate::parallel;
use crate::spreadsheet::escaped_for_display;
use crate::tabulate::csv_writer;
use crate::text::same_name;

/// The columns by which a release knows such a table, whichever wrote it.
pub(super) const ADDED: [&str; 7] = ["file", "line", "measured", "predicted", "error", "held_out", "bottleneck"];
const FORMULA: &str = "formula";
/// The terms that get a column.
const MOST_TERMS: usize = 100;
/// Rows in one parallel job.
const JOB_ROWS: usize = 8192;
const IN_MEMORY: &str = "writing whole rows into memory cannot fail";

pub(super) fn table(study: &Study) -> Vec<u8> {
    let data = study.data;
    let headers = data.bound.headers();
    let own_name = |&header: &&str| {
        let mut name = header.to_owned();
        let is_another_header = |name: &str| name != header && headers.contains(name);
        while ADDED.contains(&name.as_str()) || name == FORMULA || is_another_header(&name) {
            name.insert_str(0, "input_");
        }
        name
    };
    let mut names: Vec<_> =
        headers.iter().map(own_name).chain(ADDED.into_iter().chain([FORMULA]).map(str::to_owned)).collect();
    let terms: Vec<_> = data.model().file.terms.keys().take(MOST_TERMS).collect();
    for &term in &terms {
        let mut name = term.clone();
        while names.contains(&name) || name != *term && terms.contains(&&name) {
            name.push_str("_term");
        }
        names.push(name);
    }
    let lowered = study.predictor.lowered();
    let nodes: Vec<_> =
        terms.iter().filter_map(|name| data.model().term(name)).map(|term| lowered.terms[term]).collect();
    let tape = Tape::compile(&lowered.graph, &nodes);
    let mut writer = csv_writer(Vec::new());
    writer.write_record(names.iter().map(|name| escaped_for_display(name.as_bytes()).into_owned())).expect(IN_MEMORY);

    // For each table, where it has each of the headers.
    let places = |names: &[String]| headers.iter().map(|header| names.iter().position(|name| name == header)).collect();
    let places: Vec<Vec<_>> = data.bound.0.iter().map(|binding| places(&binding.header.names)).collect();
    let keys: Vec<_> = data.manifest().by.iter().chain(&data.manifest().chip).collect();
    let job = |first: usize| {
        let (mut writer, mut reader) = (csv_writer(Vec::new()), data.bound.cell_reader());
        let (mut record, mut number) = (csv::ByteRecord::new(), String::new());
        let mut push_number = |record: &mut csv::ByteRecord, value: f64| {
            number.clear();
            if value.is_finite() {
                write!(number, "{value}").expect(IN_MEMORY);
            }
            record.push_field(number.as_bytes());
        };
        let runs = first..data.runs().len().min(first + JOB_ROWS);
        let terms = data.runs().evaluate(&tape, &study.predictor.values, runs.len(), |row| first + row);
        for run in runs {
            let origin = data.runs().origin(run);
            let (table, cells) = (&data.bound.of(origin).table, reader.at(origin));
            record.clear();
            let is_total = data.runs().is_total(run);
            for (place, header) in places[origin.table as usize].iter().zip(&headers) {
                // Of the row that stands for a total, only the key is the total's.
                let place = place.filter(|_| !is_total || keys.iter().any(|key| same_name(key, header)));
                record
                    .push_field(&escaped_for_display(&place.map(|place| cells.get(place).bytes()).unwrap_or_default()));
            }
            record.push_field(&escaped_for_display(table.file_name().as_bytes()));
            let line = table.line_at(origin.position);
            for value in [
                if is_total { f64::NAN } else { line as f64 },
                data.times()[run],
                study.predicted(Prediction::Card)[run],
                study.error(run, Prediction::Card),
                study.predicted(Prediction::HeldOut)[run],
            ] {
                push_number(&mut record, value);
            }
            record.push_field(&escaped_for_display(study.bottlenecks[run].as_bytes()));
            push_number(&mut record, study.predicted(study.formula())[run]);
            terms.iter().for_each(|values| push_number(&mut record, values[run - first]));
            writer.write_byte_record(&record).expect(IN_MEMORY);
        }
        writer.into_inner().expect(IN_MEMORY)
    };
    let mut parts = vec![writer.into_inner().expect(IN_MEMORY)];
    parts.extend(parallel::map((0..data.runs().len()).step_by(JOB_ROWS), job));
    parts.concat()
}
