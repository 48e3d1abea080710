//! What moved, in words and tables.

use std::fmt;

use super::outcome::{Cause, Compared, Counts, Drift, Factor, Region, Step, Suspect, Verdict};
use crate::tabulate::table;
use crate::text::{self, counted, excerpt, percent};

/// The regions of a data set that are printed. The outermost go first.
const MOST_REGIONS: usize = 8;

impl Factor {
    fn cells(&self) -> [String; 2] {
        let shown =
            |factor: f64| if (0.1..10.0).contains(&factor) { format!("{factor:.3}") } else { text::figure(factor) };
        [format!("×{}", shown(self.factor)), format!("{} to {}", shown(self.low), shown(self.high))]
    }
}

impl fmt::Display for Factor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [factor, interval] = self.cells();
        write!(f, "{factor} ({interval})")
    }
}

impl Step {
    /// Those of a data set, or of its kinds.
    pub(super) fn regions_of<'s>(&'s self, compared: &'s Compared) -> impl Iterator<Item = &'s Region> + Clone {
        let is_own =
            |name: &str| name.strip_prefix(&compared.name).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'));
        self.regions.iter().filter(move |region| is_own(&region.data_set))
    }

    fn describe(&self, compared: &Compared) -> Vec<String> {
        let suspects = Vec::from_iter(self.suspects.iter().filter(|suspect| suspect.data_set == compared.name));
        let mut blocks = vec![sentences(compared, &suspects).join("\n")];
        let row = |suspect: &&Suspect| {
            let ([factor, interval], rival) =
                (suspect.change.cells(), suspect.instead_of.as_deref().unwrap_or("the clock"));
            let verdict = match suspect.verdict {
                Verdict::Likeliest => "likeliest".to_owned(),
                Verdict::Indistinguishable => format!("as likely as {}", shown(rival)),
                Verdict::Partial => "explains only a part".to_owned(),
                Verdict::Unproven => "unproven; more runs would tell".to_owned(),
                Verdict::LessLikely => format!("less likely than {}", shown(rival)),
            };
            [shown(&suspect.name), verdict, factor, interval, percent(suspect.explained)]
        };
        let header = ["Suspect", "Verdict", "Factor", "95% interval", "Explains"].map(str::to_owned);
        blocks
            .extend((!suspects.is_empty()).then(|| table(std::iter::once(header).chain(suspects.iter().map(row)), 2)));

        let regions = self.regions_of(compared).filter(|_| compared.cause != Some(Cause::Clock));
        let fits = |depth: &usize| regions.clone().filter(|region| region.depth <= *depth).count() <= MOST_REGIONS;
        let deepest = (1..MOST_REGIONS).take_while(fits).last().unwrap_or(0);
        let row = |region: &Region| {
            let kind =
                region.data_set[compared.name.len()..].strip_prefix(':').map(|kind| format!("{}: ", shown(kind)));
            let condition = region.condition.as_deref().unwrap_or("all runs").replace(char::is_control, " ");
            let [factor, interval] = region.change.cells();
            [
                format!("{}{}{condition}", "  ".repeat(region.depth), kind.unwrap_or_default()),
                region.runs.to_string(),
                factor,
                interval,
            ]
        };
        let single = |(name, &factor): (&String, &f64)| {
            let [factor, _] = Factor { factor, low: factor, high: factor }.cells();
            [shown(name), "1".to_owned(), factor, String::new()]
        };
        let mut rows = Vec::from_iter(regions.clone().filter(|region| region.depth <= deepest).map(row));
        rows.extend(compared.single_runs.iter().map(single));
        let more = ["other single runs", &compared.more_single_runs.to_string(), "", ""];
        rows.extend((compared.more_single_runs > 0).then(|| more.map(str::to_owned)));
        let header = ["Where", "Runs", "Factor", "95% interval"].map(str::to_owned);
        blocks.extend((!rows.is_empty()).then(|| table(std::iter::once(header).chain(rows), 1)));
        blocks
    }
}

fn shown(name: &str) -> String {
    excerpt(name.as_bytes())
}

fn sentences(compared: &Compared, suspects: &[&Suspect]) -> Vec<String> {
    let Compared { name, cause, times, clock, .. } = compared;
    let with = |verdict: Verdict| suspects.iter().filter(move |suspect| suspect.verdict == verdict);
    let movers = text::names(with(Verdict::Likeliest).map(|suspect| shown(&suspect.name)));
    let finding = match cause {
        None => format!("Not moved. Times are {times}."),
        Some(Cause::Clock) => format!("All times moved alike, as with another clock: {}.", clock.unwrap_or(*times)),
        Some(Cause::ClockAndCoefficients) => {
            format!("All times moved by {}, as with another clock, and {movers} moved too.", clock.unwrap_or(*times))
        }
        Some(Cause::Coefficients) if with(Verdict::Likeliest).count() > 1 => {
            format!("Several coefficients moved: {movers}.")
        }
        Some(Cause::Coefficients) => format!("{movers} explains the move best."),
        Some(Cause::Unexplained) => "Times moved, and no coefficient explains it.".to_owned(),
        Some(Cause::NoFormula) => "Times moved.".to_owned(),
    };
    let mut rivals =
        Vec::from_iter(with(Verdict::Indistinguishable).map(|suspect| format!("`{}`", shown(&suspect.name))));
    rivals.extend(clock.filter(|_| *cause == Some(Cause::Coefficients)).map(|clock| format!("a clock of {clock}")));
    let mut lines = vec![format!("{}: {finding}", shown(name))];
    lines.extend((!rivals.is_empty()).then(|| format!("These runs cannot tell that from {}.", text::list(rivals, 4))));
    lines.extend(compared.confounded_with.iter().map(|column| {
        format!(
            "The builds ran different values of `{}`, which can hide a move. Measure some runs on both.",
            shown(column)
        )
    }));
    let Counts { paired, newly_failed, vanished, recovered, added, never_timed } = compared.runs;
    let others = [
        (newly_failed, "newly failed"),
        (vanished, "vanished"),
        (recovered, "recovered"),
        (added, "added"),
        (never_timed, "never timed"),
    ];
    let others = others.into_iter().filter(|&(count, _)| count > 0).map(|(count, what)| format!(", {count} {what}"));
    let scatter = compared.scatter.map(|scatter| format!(" The median run changed by {}.", percent(scatter)));
    lines.push(format!(
        "{} in both builds{}.{}",
        counted(paired, "run"),
        String::from_iter(others),
        scatter.unwrap_or_default()
    ));
    lines
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for step in &self.steps {
            writeln!(
                f,
                "{} -> {}: {}",
                shown(&step.from),
                shown(&step.to),
                if step.moved { "moved" } else { "not moved" }
            )?;
            let skipped = step
                .not_compared
                .iter()
                .map(|(name, why)| format!("{}: Not compared, since {}.", shown(name), shown(why)));
            for block in step.data_sets.iter().flat_map(|compared| step.describe(compared)).chain(skipped) {
                block.lines().try_for_each(|line| writeln!(f, "  {line}"))?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}
