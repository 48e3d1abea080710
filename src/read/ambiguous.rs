//! Refuses tables that can be meant in two ways which give different cards, and gives the flag for each.

use super::dataset::DataSet;
use super::status::{is_status, marks_wrong};
use crate::bands::Variance;
use crate::error::{Error, Result};
use crate::model::parse::quote_name;
use crate::runs::roles::column::ColumnSample;
use crate::runs::roles::hints::{VERDICT, has_word_of};
use crate::runs::roles::role::{LeftOut, Reason, inputs_flag, shell_word};
use crate::text;

/// Words in the names of rates, and of times. A name with both, such as `flops_time`, is a time.
const RATE: &str = "flops gflops tflops mflops gflop tflop tops gops gbps mbps gbs throughput bandwidth bw busbw algbw fps qps iops speedup";
const TIME: &str = "time latency duration elapsed runtime cycles ns us ms";
/// Repeats are of different things if a column surely moves them by this log ratio. Unless it names them, as a label does, it must
/// also explain this share of their variance.
const SEPARATED: f64 = 0.025;
const CLEAR_SHARE: f64 = 0.5;
/// A column that tells kinds of run apart has at most this many values.
const MOST_KINDS: usize = 16;

impl DataSet {
    /// Refuses a measured column that is a rate, and timed rows that a status marks as wrong.
    pub(crate) fn check_times(&self) -> Result<()> {
        self.check_not_rate().and_then(|()| self.check_status()).map_err(|error| error.in_file(self.table_names()))
    }

    /// The least of a rate is the slowest. Its values cannot show that, so its name must.
    fn check_not_rate(&self) -> Result<()> {
        let (manifest, model) = (self.manifest(), self.model());
        let measured = manifest.measured_for(model);
        let words: Vec<_> = measured
            .split(|letter: char| !letter.is_alphabetic() && letter != '/')
            .flat_map(|word| word.split_inclusive('/'))
            .collect();
        let divides_by_time = |pair: &[&str]| {
            (pair[0].ends_with('/') || has_word_of(pair[0], "per"))
                && has_word_of(pair[1], "s sec second cycle us ms ns")
        };
        let is_rate =
            words.windows(2).any(divides_by_time) || has_word_of(measured, RATE) && !has_word_of(measured, TIME);
        let is_meant =
            manifest.mapped_names().any(|name| name == measured) || self.outline.is_none() && model.group.is_empty();
        if !is_rate || is_meant {
            return Ok(());
        }
        let [inverted, kept] = ["1 / ", ""].map(|how| shell_word(&format!("cost={how}{}", quote_name(measured))));
        Err(Error::data(format!("`{measured}` is named as a rate, and a card would take the least for the fastest")).with_remedy(
            format!("If more is faster, give --measured cost --column {inverted}. If less is, give --measured cost --column {kept}."),
        ))
    }

    fn check_status(&self) -> Result<()> {
        let manifest = self.manifest();
        let keys = self.model().group.iter().map(|&column| self.model().columns[column].name.clone());
        let settled = [
            manifest.names_read(),
            keys.collect(),
            manifest.ignore.clone(),
            manifest.allow.clone(),
            manifest.inputs.clone().unwrap_or_default(),
        ]
        .concat();
        let mut names = self.unpriced_names()?;
        // What a whole document says, such as how many of its runs failed, marks no row.
        names.retain(|name| is_status(name) && !self.is_among(name, &settled) && !self.is_constant(name));
        let rows: Vec<_> =
            if names.is_empty() { Vec::new() } else { self.measurements().map(|(_, row)| row).collect() };
        for ColumnSample { name, values, levels } in self.sampled(&names, &rows) {
            let levels: Vec<_> = levels.iter().map(|level| String::from_utf8_lossy(level)).collect();
            let is_wrong: Vec<_> = levels.iter().map(|level| marks_wrong(&name, level)).collect();
            let wrong = rows.iter().zip(&values).filter(|&(_, &code)| is_wrong[code as usize]);
            let Some(first) = wrong.clone().map(|(row, _)| row.origin).min() else { continue };
            let marks = levels.iter().zip(&is_wrong).filter(|(_, is_wrong)| **is_wrong);
            let marks: Vec<_> = marks.map(|(level, _)| text::excerpt(level.as_bytes())).collect();
            let test = |mark: &String| {
                let quote = if mark.contains('"') { '\'' } else { '"' };
                format!("{} != {quote}{mark}{quote}", quote_name(&name))
            };
            let filter = marks.iter().map(test).chain(manifest.filter.iter().map(|own| format!("({own})")));
            let count = text::counted(wrong.count(), "timed row");
            let error = Error::data(format!(
                "`{name}` is {} in {count}, and such a row may be fast only because it is wrong",
                text::names(&marks)
            ));
            let error = error.with_remedy(format!(
                "To leave them out, give --where {}. If their times hold, give `--ignore {}`.",
                shell_word(&Vec::from_iter(filter).join(" and ")),
                shell_word(&name)
            ));
            return Err(self.bound.placed(error, first));
        }
        Ok(())
    }

    /// Refuses to merge repeats that a column such as `chip` clearly separates, unless it is a setting whose effect `is_learned`.
    /// Their median is of no real run.
    pub(crate) fn check_repeats(&self, is_learned: bool) -> Result<()> {
        if self.runs().rows_timed() == self.runs().len() {
            return Ok(());
        }
        let (manifest, roles) = (self.manifest(), self.roles()?);
        let is_unlisted = |left: &&LeftOut| {
            left.reason == Reason::Ignored
                && !self.is_among(&left.column, &manifest.ignore)
                && !has_word_of(&left.column, VERDICT)
        };
        let unlisted = roles.left_out.iter().filter(is_unlisted).map(|left| left.column.clone());
        // A column that `inputs` passes over has no role yet. A result would have many values.
        let mut separating = self.separating(unlisted);
        separating.retain(|(column, _)| column.levels.len() <= MOST_KINDS.min(column.values.len() / 4));
        if !is_learned {
            separating.extend(self.separating(roles.settings.iter().map(|(name, _)| name.clone())));
        }
        let clarity = |(column, variance): &(ColumnSample, Variance)| {
            variance.explained() + f64::from(column.clone().with_numbers().is_label())
        };
        let is_clear = |own: &(ColumnSample, Variance)| {
            clarity(own) > CLEAR_SHARE && own.1.between / own.1.count > SEPARATED.powi(2)
        };
        let clearest = separating.into_iter().filter(is_clear).max_by(|a, b| clarity(a).total_cmp(&clarity(b)));
        let Some((ColumnSample { name, levels, .. }, _)) = clearest else { return Ok(()) };
        let listed = manifest.inputs.iter().flatten().map(String::as_str).filter(|own| *own != name);
        let filter = shell_word(&format!("{} == \"{}\"", quote_name(&name), text::excerpt(&levels[0])));
        let error = Error::data(format!("rows that the model takes for repeats of one run differ clearly by `{name}`"));
        Err(error.in_file(self.table_names()).with_remedy(format!(
            "To fit one value at a time, give --where {filter}. To learn its effect, give `--correct` with {}, or add it to the model. \
             To merge the rows all the same, give `--ignore {}`.",
            inputs_flag(&Vec::from_iter(listed.chain([name.as_str()]))),
            shell_word(&name)
        )))
    }
}
