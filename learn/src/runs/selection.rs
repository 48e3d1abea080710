//! The runs that one fit sees: all of them, a fold, a sample or a resample.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::runs::fit_input::FitInput;
use crate::runs::run_set::RunSet;
use crate::stats;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Member {
    pub run: u32,
    /// Equal for neighbours that are ranked together. A resample numbers each copy of a group anew.
    pub group: u32,
}

/// Runs a group at a time, fastest first. A run may appear more than once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection(pub Vec<Member>);

impl Selection {
    pub fn all(runs: &RunSet) -> Self {
        let members = |group: usize| runs.group(group).map(move |run| Member { run: run as u32, group: group as u32 });
        Self((0..runs.group_count()).into_par_iter().flat_map_iter(members).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn runs(&self) -> impl Iterator<Item = usize> + Clone {
        self.0.iter().map(|member| member.run as usize)
    }

    pub fn groups(&self) -> impl Iterator<Item = &[Member]> {
        self.0.chunk_by(|a, b| a.group == b.group)
    }

    /// The positions of each group's members.
    pub fn group_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.groups().scan(0, |next, group| Some(std::mem::replace(next, *next + group.len())..*next))
    }

    pub fn filter(&self, keep: impl Fn(&Member) -> bool) -> Self {
        Self(self.0.iter().copied().filter(keep).collect())
    }

    /// The runs of each noise class.
    pub fn by_noise_class(&self, all: &RunSet) -> Vec<(u32, Cow<'_, Self>)> {
        if all.noise_classes.is_empty() || self.0.is_empty() {
            return vec![(0, Cow::Borrowed(self))];
        }
        let mut classes = BTreeMap::<u32, Self>::new();
        self.0
            .iter()
            .for_each(|&member| classes.entry(all.noise_class(member.run as usize)).or_default().0.push(member));
        classes.into_iter().map(|(class, runs)| (class, Cow::Owned(runs))).collect()
    }

    /// A [`Selection::sample`] of each noise class, so that a few exact runs are not lost among many.
    pub fn sample_of_every_class(&self, most: usize, seed: u64, all: &RunSet) -> Self {
        if all.totals.is_none() && (self.len() <= most || all.noise_classes.is_empty()) {
            return self.sample(most, seed);
        }
        let classes = self.by_noise_class(all);
        let each = if self.len() <= most { most } else { most.div_ceil(classes.len()) };
        let members = classes.iter().flat_map(|(_, runs)| runs.sample(runs.affordable(each, all), seed).0);
        let mut members: Vec<_> = members.collect();
        members.sort_by_key(|member| (member.group, member.run));
        Self(members)
    }

    /// How many of these runs to take where `most` single ones would do. A total is as much work as all its rows.
    pub fn affordable(&self, most: usize, all: &RunSet) -> usize {
        /// Fewer totals could not settle a model's coefficients, however many rows they have.
        const LEAST_TOTALS: usize = 64;
        /// A total tells less than its rows would, so it is given this many times the work.
        const FURTHER_WORK: usize = 2;
        (FURTHER_WORK * most * self.len()).div_ceil(self.row_count(all).max(1)).max(LEAST_TOTALS).min(most)
    }

    /// The rows of its runs.
    pub fn row_count(&self, all: &RunSet) -> usize {
        if all.totals.is_none() { self.len() } else { self.runs().map(|run| all.rows(run).len()).sum() }
    }

    /// Without the given runs, which are in ascending order.
    pub fn without(&self, runs: &[usize]) -> Self {
        self.filter(|member| runs.binary_search(&(member.run as usize)).is_err())
    }

    /// About `most` runs, in whole groups. A group that would crowd out the others is thinned
    /// evenly over its times.
    pub fn sample(&self, most: usize, seed: u64) -> Self {
        const LEAST_GROUPS: usize = 128;
        if self.len() <= most {
            return self.clone();
        }
        let mut groups: Vec<_> = self.groups().collect();
        let share = most.div_ceil(groups.len().min(LEAST_GROUPS));
        let drawn = groups.partial_shuffle(&mut stats::rng(seed, "sample", 0), most).0;
        let mut members = Vec::new();
        for group in drawn {
            let count = group.len().min(share);
            members.extend((0..count).map(|index| group[index * (group.len() - 1) / (count - 1).max(1)]));
            if members.len() >= most {
                break;
            }
        }
        members.sort_by_key(|member| (member.group, member.run));
        Self(members)
    }

    /// A [`Selection::sample`] with further runs, so that it has some of every level of each `per`.
    /// A level that it lacked would stay at its prior, and its runs would then pass for outliers.
    pub fn sample_of_every_level(&self, most: usize, seed: u64, input: &FitInput) -> Self {
        const LEAST_RUNS: usize = 8;
        let mut sample = self.sample_of_every_class(most, seed, &input.runs);
        if sample.len() == self.len() {
            return sample;
        }
        let model = &input.model;
        let splits: BTreeSet<_> = (0..model.file.coefficients.len()).filter_map(|at| model.split_index(at)).collect();
        for split in splits {
            let codes = model.level_codes(split, &input.runs.frame);
            let level = |member: &Member| codes[member.run as usize] as usize;
            let mut counts = vec![0; input.runs.frame.levels[split].len()];
            sample.0.iter().for_each(|member| counts[level(member)] += 1);
            let sampled: foldhash::HashSet<_> = sample.runs().collect();
            for member in &self.0 {
                if counts[level(member)] < LEAST_RUNS && !sampled.contains(&(member.run as usize)) {
                    counts[level(member)] += 1;
                    sample.0.push(*member);
                }
            }
        }
        sample.0.sort_by_key(|member| (member.group, member.run));
        sample
    }
}
