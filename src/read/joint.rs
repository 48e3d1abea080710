//! Makes one data set of several kinds of runs.

use std::collections::BTreeMap;

use super::dataset::DataSet;
use super::manifest::Manifest;
use crate::error::{Error, Result};
use crate::model::coefficient_name::CoefficientName;
use crate::runs::joint::sharing::{Family, KindOfRuns, families};
use crate::text;

/// The most kinds of runs in one card. Every row carries the columns of all of them.
const MOST_KINDS: usize = 16;

impl DataSet {
    /// Joins data sets, each with the name of its folder. The `[fix]` and `[coefficients]` of `chip` go by the card's names.
    pub(crate) fn joint(name: &str, mut found: Vec<(String, Self)>, chip: &Manifest) -> Result<Self> {
        check_kinds(&found)?;
        // What ranks comes first, since a reader that takes one model takes that.
        found.sort_by_cached_key(|(folder, data)| {
            (data.model().group.is_empty(), data.model().name().to_owned(), folder.clone())
        });
        let mut kinds: Vec<(String, Self)> = Vec::new();
        for (folder, data) in &found {
            let model = data.model().name();
            let is_alone = found.iter().filter(|(_, other)| other.model().name() == model).count() == 1;
            let mut kind = if is_alone { model } else { folder }.to_owned();
            while kinds.iter().any(|(other, _)| other.eq_ignore_ascii_case(&kind)) {
                kind += &format!("-{model}");
            }
            kinds.push((kind, data.clone().renamed(name)));
        }
        let before = inputs(&kinds);
        let families = families(&before)?;
        chip.fix.keys().chain(chip.coefficients.keys()).try_for_each(|name| check_known(name, &families))?;

        for (kind, (_, data)) in kinds.iter_mut().enumerate() {
            let own: Vec<_> =
                families.iter().filter_map(|family| Some((family, own_name(family, &before, kind)?))).collect();
            data.manifest.fix.extend(in_own_names(&chip.fix, &own));
            data.manifest.coefficients.extend(in_own_names(&chip.coefficients, &own));
            let mut runs = data.runs().clone();
            // A level that only another kind has is known for this one too.
            for (family, name) in &own {
                let others = family.members.iter().flat_map(|&(other, _)| &before[other].input.coefficients);
                let levels = others.filter(|other| other.name.family == *name && family.members.len() > 1);
                levels.for_each(|other| data.model().add_level_of(&other.name.to_string(), &mut runs.frame.levels));
            }
            data.input = data.manifest.fit_input(data.model().clone(), runs)?.into();
        }

        let first = kinds[0].1.clone();
        Ok(if kinds.len() > 1 { first.with_kinds(kinds) } else { first })
    }
}

fn inputs(kinds: &[(String, DataSet)]) -> Vec<KindOfRuns> {
    kinds.iter().map(|(name, data)| KindOfRuns { name: name.clone(), input: data.input.clone() }).collect()
}

fn check_known(written: &str, families: &[Family]) -> Result<()> {
    let names = || families.iter().map(|family| family.name.as_str());
    if names().any(|name| CoefficientName::parse_in(name, written).is_some()) {
        return Ok(());
    }
    let nearest = text::nearest(written, names()).unwrap_or_default();
    Err(Error::usage(format!("no model has a coefficient `{written}`"))
        .with_remedy(format!("The nearest is `{nearest}`.")))
}

/// What a kind's model calls a family, if it has it.
fn own_name<'k>(family: &Family, kinds: &'k [KindOfRuns], kind: usize) -> Option<&'k str> {
    let &(_, index) = family.members.iter().find(|&&(own, _)| own == kind)?;
    Some(kinds[kind].input.model.file.coefficients.get_index(index)?.0)
}

/// The entries that name one of a kind's coefficients.
fn in_own_names<T: Copy>(entries: &BTreeMap<String, T>, own: &[(&Family, &str)]) -> Vec<(String, T)> {
    let renamed = |(written, value): (&String, &T)| {
        let (level, name) = own
            .iter()
            .find_map(|(family, name)| Some((CoefficientName::parse_in(&family.name, written)?.level, name)))?;
        Some((CoefficientName::new(name, level.as_deref()).to_string(), *value))
    };
    entries.iter().filter_map(renamed).collect()
}

fn check_kinds(found: &[(String, DataSet)]) -> Result<()> {
    if found.len() > MOST_KINDS {
        return Err(Error::limit(format!(
            "there are {} kinds of runs, over the limit of {MOST_KINDS} for one card",
            found.len()
        ))
        .with_remedy("Put the tables of one model in one directory, and each chip's in a directory of its own."));
    }
    if let Some((_, draft)) = found.iter().find(|(_, data)| data.outline.is_some()) {
        return Err(Error::usage(
            "a drafted formula has no constants to share, so `--joint` needs a model for these runs",
        )
        .in_file(draft.table_names())
        .with_remedy("Name one with `--model`, or fit them alone."));
    }
    let mut peaks = found
        .iter()
        .filter_map(|(_, data)| Some((data, data.runs().frame.values[data.model().bandwidth_peak_column()?][0])));
    match peaks.next().and_then(|(first, peak)| Some((first, peak, peaks.find(|&(_, other)| other != peak)?))) {
        Some((first, peak, (data, other))) => Err(Error::data(format!(
            "the peak bandwidth is {other} here and {peak} in {}, and a card has one",
            first.table_names()
        ))
        .in_file(data.table_names())
        .with_remedy("Put each chip's runs in a directory of their own.")),
        None => Ok(()),
    }
}
