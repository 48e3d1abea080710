//! Reads the columns that the formula does not, to give each its role.

mod inherited;

use super::dataset::DataSet;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::parse::can_spell;
use crate::runs::origin::{Origin, Repeat};
use crate::runs::roles::assign::assign;
use crate::runs::roles::column::ColumnSample;
use crate::runs::roles::regression::partial_share;
use crate::runs::roles::role::{Reason, Roles};
use crate::runs::roles::{hints, ranks};
use crate::text::same_name;

/// Columns are judged on about this many rows.
pub(super) const MOST_ROWS: usize = 2000;
/// Whether a column gives the winners away is judged on this many of each group's fastest rows.
const LEADING_ROWS: usize = 8;
/// The most columns that are looked at.
const MOST_COLUMNS: usize = 256;
/// A setting that lacks a number is refused, and not left out, if it explains this share of what the others leave of the times.
const MATTERS: f64 = 0.1;

impl DataSet {
    /// The roles of its further columns. One that could be a setting or a result is left out.
    pub(crate) fn roles(&self) -> Result<&Roles> {
        if let Some(roles) = self.roles.get() {
            return Ok(roles);
        }
        // Not within `get_or_init`, where waiting for the thread pool could bring this thread back here.
        let roles = self.find_roles()?;
        Ok(self.roles.get_or_init(|| roles))
    }

    /// The same for a draft, a correction or a proposal, which an unclear column would change.
    pub(crate) fn clear_roles(&self) -> Result<&Roles> {
        self.check_further_columns()?;
        let roles = self.roles()?;
        roles.check_clear().map_err(|error| error.in_file(self.table_names())).map(|()| roles)
    }

    /// The same for a correction. A column must have one value in all the repeats of a run, since the run has one time.
    pub(crate) fn roles_of_runs(&self) -> Result<Roles> {
        let (mut roles, all) = (self.clear_roles()?.clone(), self.runs());
        let repeated: Vec<_> = (0..all.len()).filter(|&run| all.repeats(run).len() > 1).collect();
        let runs = repeated.iter().step_by(repeated.len().div_ceil(MOST_ROWS) | 1);
        let rows: Vec<_> = runs.flat_map(|&run| all.extreme_repeats(run)).collect();
        for column in self.sampled(&Vec::from_iter(roles.settings.iter().map(|(name, _)| name.clone())), &rows) {
            if column.values.chunks(2).any(|ends| ends[0] != ends[1]) {
                roles.leave_out(&column.name, Reason::VariesInRepeats, None);
            }
        }
        Ok(roles)
    }

    /// Every measurement, with its run.
    pub(super) fn measurements(&self) -> impl Iterator<Item = (usize, Repeat)> {
        (0..self.runs().len()).flat_map(|run| self.runs().repeats(run).iter().map(move |&row| (run, row)))
    }

    fn find_roles(&self) -> Result<Roles> {
        let (manifest, model, mut roles) = (self.manifest(), self.model(), Roles::default());
        let mut names = Vec::new();
        for name in self.unpriced_names()? {
            match self.reason_by_name(&name).or((names.len() == MOST_COLUMNS).then_some(Reason::TooMany)) {
                Some(reason) => roles.leave_out(&name, reason, None),
                None => names.push(name),
            }
        }
        let is_given = |name: &str| manifest.inputs.is_some() || self.is_among(name, &manifest.allow);
        let is_key = |name: &str| model.column(name).is_some_and(|index| model.group.contains(&index));
        let step = self.runs().rows_timed().div_ceil(MOST_ROWS) | 1;
        let (runs, rows): (Vec<_>, Vec<_>) = self.measurements().step_by(step).unzip();
        let times: Vec<_> = rows.iter().map(|row| row.time).collect();

        let (mut trusted, mut doubted, mut unvaried, mut filled) =
            (self.trusted_in(&runs), Vec::new(), Vec::new(), Vec::new());
        for column in self.sampled(&names, &rows) {
            let (is_trusted, column) = (is_given(&column.name) || is_key(&column.name), column.with_numbers());
            if column.values.iter().all(|&value| value == column.values[0]) {
                let hinted = [hints::RESULT, hints::VERDICT, hints::COUNTER, hints::CLOCK];
                unvaried
                    .extend((is_trusted || !hinted.iter().any(|words| column.is_named(words))).then_some(column.name));
            } else if column.levels.len() > limits::LEVELS.min(rows.len() / 2) {
                roles.leave_out(&column.name, Reason::Text, None);
            } else if let Some(reason) = self.reason_if_inherited(&column).filter(|_| !is_trusted) {
                roles.leave_out(&column.name, reason, None);
            } else {
                filled.extend((!column.is_label()).then(|| (column.name.clone(), column.values.clone())));
                if is_trusted {
                    roles.settings.push((column.name.clone(), column.is_label()));
                    trusted.extend((!column.is_label()).then_some(column.values));
                } else {
                    doubted.push(column);
                }
            }
        }
        for (column, reason) in doubted.iter().zip(assign(&times, &trusted, &doubted)) {
            match reason {
                Some(reason) => roles.leave_out(&column.name, reason, None),
                None => roles.settings.push((column.name.clone(), column.is_label())),
            }
        }
        roles.settings.sort_by_key(|(name, _)| names.iter().position(|listed| listed == name));
        for name in self.relative_to_the_best(&roles).into_iter().filter(|name| !is_given(name)) {
            roles.leave_out(&name, Reason::FollowsTime, None);
        }

        // What the sample shows must hold in every row.
        let rows: Vec<_> = self.measurements().map(|(_, row)| row).collect();
        let origins: Vec<_> = rows.iter().map(|row| row.origin).collect();
        filled.retain(|(name, _)| roles.settings.iter().any(|(setting, _)| setting == name));
        let faults = self.unreadable(&Vec::from_iter(filled.iter().map(|(name, _)| name.as_str())), &origins);
        for (index, error) in faults {
            let (priced, (name, values)) = (self.trusted_in(&runs), &filled[index]);
            if self.sampled(std::slice::from_ref(name), &rows).into_iter().any(|whole| whole.with_numbers().is_label())
            {
                roles
                    .settings
                    .iter_mut()
                    .filter(|(setting, _)| setting == name)
                    .for_each(|(_, is_text)| *is_text = true);
                continue;
            }
            let others = filled.iter().filter(|(other, _)| other != name).map(|(_, values)| values).chain(&priced);
            if manifest.outline().is_some()
                && partial_share(&times, values, &Vec::from_iter(others.map(Vec::as_slice))) > MATTERS
            {
                let remedy = error.remedy().unwrap_or_default().to_owned();
                return Err(error.with_remedy(remedy + " To do without the column, name it with `--ignore`."));
            }
            let place = format!("{} line {}", error.file().unwrap_or_default(), error.line().unwrap_or_default());
            roles.leave_out(name, Reason::NotAllNumbers, Some(place));
        }
        for ColumnSample { name, levels, .. } in self.sampled(&unvaried, &rows) {
            if let [value] = &levels[..]
                && !value.is_empty()
            {
                roles.unvaried.insert(name, String::from_utf8_lossy(value).into_owned());
            }
        }
        Ok(roles)
    }

    /// Why a column is left out, where that needs none of its values.
    fn reason_by_name(&self, name: &str) -> Option<Reason> {
        let (manifest, model) = (self.manifest(), self.model());
        let is_key = model.column(name).is_some_and(|at| model.group.contains(&at) || model.problem.contains(&at));
        let is_unlisted = !is_key && manifest.inputs.as_ref().is_some_and(|inputs| !self.is_among(name, inputs));
        // A draft's coefficients take their names after its columns.
        let is_coefficient =
            manifest.outline().is_none() && model.file.coefficients.keys().any(|own| same_name(own, name));
        let reasons = [
            (
                self.is_among(name, &manifest.ignore) || is_unlisted && !self.is_among(name, &manifest.allow),
                Reason::Ignored,
            ),
            (!self.is_apart_from_time(name), Reason::Time),
            (!self.is_in_every_table(name), Reason::Incomplete),
            (!can_spell(name) || is_coefficient, Reason::Name),
        ];
        reasons.into_iter().find(|&(holds, _)| holds).map(|(_, reason)| reason)
    }

    /// Those of the columns that lack a number in some row, by index, each with the error for that row.
    fn unreadable(&self, names: &[&str], origins: &[Origin]) -> Vec<(usize, Error)> {
        let read = |names: &[&str]| self.read_at(&Vec::from_iter(names.iter().map(|&name| (name, false))), origins);
        if names.is_empty() || read(names).is_ok() {
            return Vec::new();
        }
        (0..names.len()).filter_map(|index| Some((index, read(&names[index..=index]).err()?))).collect()
    }

    /// The formula's columns of numbers in some runs.
    fn trusted_in(&self, runs: &[usize]) -> Vec<Vec<f64>> {
        let columns = self.model().columns.iter().zip(&self.runs().frame.values);
        let priced = columns.filter(|(column, _)| column.priced && !column.has_levels());
        priced.map(|(_, values)| runs.iter().map(|&run| values[run]).collect()).collect()
    }

    /// The settings that say how a run did in its group.
    fn relative_to_the_best(&self, roles: &Roles) -> Vec<String> {
        let (all, mut leading, mut groups) = (self.runs(), Vec::new(), Vec::new());
        let count = if self.model().group.is_empty() { 0 } else { all.group_count() };
        for group in (0..count).step_by(count.div_ceil(MOST_ROWS / LEADING_ROWS).max(1)) {
            // Where the formula reads nothing that differs, as before a draft, the alternatives are one run's repeats.
            let most = if all.group(group).len() == 1 { LEADING_ROWS } else { 1 };
            let rows_of = |run: usize| {
                let repeats = all.repeats(run);
                repeats[if most == 1 { repeats.len() / 2 } else { 0 }..].iter().take(most).map(move |&row| (run, row))
            };
            let start = leading.len();
            leading.extend(all.group(group).take(LEADING_ROWS).flat_map(rows_of));
            groups.push(start..leading.len());
        }
        let (runs, rows): (Vec<_>, Vec<_>) = leading.into_iter().unzip();
        let names: Vec<_> = roles.settings.iter().map(|(name, _)| name.clone()).collect();
        let columns: Vec<_> = self.sampled(&names, &rows).into_iter().map(ColumnSample::with_numbers).collect();
        let times: Vec<_> = rows.iter().map(|row| row.time).collect();
        let found = ranks::find(&times, &groups, &self.trusted_in(&runs), &columns);
        columns.into_iter().zip(found).filter(|(_, is_found)| *is_found).map(|(column, _)| column.name).collect()
    }
}
