"""The parts of a card. Written from the card's JSON Schema by write_records.py; do not edit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from ._record import Record


@dataclass(frozen=True, repr=False)
class CardFields(Record):
    """A fitted model, with the figures that say how far to trust it."""

    format: int
    """The version of this format, from 1 to 3. A release refuses a format that it does not know.  It is 2 with a
    correction. It is 3 with several kinds of runs, with chips or totals, or with a correction that has deeper trees
    or alignments."""
    name: str
    """The data set's name."""
    verdict: Verdict
    """The `grade`, and the `reasons` for it.  An older card is given a verdict when it is read."""
    coefficients: dict[str, Estimate]
    """Every coefficient, by name."""
    matrix_rates: dict[str, MatrixRate]
    """The matrix rate for each fidelity or type, with its provenance."""
    streams: Streams | None
    """The shares of the peak bandwidth that `read`, `rewrite` and `append` get."""
    peak_bytes_per_s: float | None
    """The peak that the streams are shares of."""
    hardware: dict[str, Figure]
    """For each rate and share: its fitted value, its interval, and any `doubts` that leave it undetermined."""
    runs: Runs
    """How many rows were `read`, `used` after repeats merged, and `dropped` for each reason."""
    chips: dict[str, Chip]
    """With `--chip`, each chip and its data sheet."""
    metrics: Metrics
    """How well the model ranks and times the runs."""
    observed: dict[str, Observed]
    """The counters that the fit used, and their errors."""
    findings: list[Finding]
    """What the audit found, each with its `kind`, `headline`, `remedy` and whole `message`."""
    search: Search
    """Why the search stopped, its final loss, and the version of the fitting `method`."""
    stability: Stability | None
    """For each group, the share of bootstrap fits that pick the card's winner. It is null with a correction."""
    ranges: dict[str, list[float] | list[str]]
    """The measured range of each column."""
    unvaried: dict[str, str]
    """The settings that had one value in every run.  Only a draft or a correction looks for them."""
    settings: Settings
    """The fitting flags."""
    manifest: Manifest
    """The filter, mappings, keys and fixed values that the runs were read with."""
    shadowed: list[str]
    """The mapped columns that the tables also had, which `predict` must map again."""
    model: StoredModel
    """The model's name and file."""
    drafted: bool
    """Whether the model's formula was drafted from the runs."""
    digests: Digests
    """The hashes that `fit --check` compares."""
    uncertainty: Uncertainty | None
    """The bootstrap fits and held-out errors behind prediction intervals."""
    examples: dict[str, list[float | str]]
    """The inputs of a few runs, on which `diff` compares predictions.  A correction holds them instead, and older
    cards lack them."""
    correction: Correction | None
    """A learned factor on the formula's time. The scores, intervals and verdict then include it."""
    failures: Failures | None
    """What the failed runs show about which rows can run."""
    start_from: StartedFrom | None
    """The card that the fit started from."""
    kinds: dict[str, Kind]
    """With `--joint`, each kind of runs. The card's own model, runs, scores and ranges are the first kind's."""


@dataclass(frozen=True, repr=False)
class Verdict(Record):
    """Whether to accept a card, and why."""

    grade: Literal["accept", "check", "reject"]
    """The worst grade that any reason calls for."""
    reasons: list[str]
    """Sentences, with those that decide the grade first."""


@dataclass(frozen=True, repr=False)
class Estimate(Record):
    """A coefficient as a card gives it."""

    value: float
    """The value that predictions use."""
    prior: float
    """The guess before any run."""
    low: float | None
    """The low end of its 95% interval, or its lower limit."""
    high: float | None
    """The high end of its 95% interval, or its upper limit."""
    status: Literal["fitted", "fixed", "unexercised", "one_sided", "confounded"]
    """How far the runs determine it."""
    model_misses: bool
    """True with a `poor_fit` or `lack_of_fit` finding. The interval then locates the model's best compromise, and
    may miss the hardware's value."""
    partners: list[str]
    """The coefficients that it is confounded with."""
    follows: dict[str, float | None]
    """The coefficients that a `shared` expression computes it from.  Each has the power to which it follows that
    one, or null if that power is not constant."""
    unit: str | None
    """Its unit."""


@dataclass(frozen=True, repr=False)
class MatrixRate(Record):
    """The matrix unit's rate at one fidelity."""

    per_cycle: PerCycle
    """Operations a cycle, with every pass counted."""
    chip_wide: bool
    """Whether the rate is of the whole chip, not one site."""
    ops_per_issue: float
    """The operations that one issue counts as."""
    arithmetic_per_issue: float
    """The useful arithmetic of one issue."""


@dataclass(frozen=True, repr=False)
class Streams(Record):
    """The share of a memory's peak bandwidth that each kind of stream gets."""

    read: Fact
    """Bytes that are only read."""
    rewrite: Fact
    """Bytes that are read and written back."""
    append: Fact
    """Bytes of a growing buffer."""


@dataclass(frozen=True, repr=False)
class Figure(Record):
    """What the runs say of a matrix rate or a stream's share."""

    fitted: float
    """The value at the fitted coefficients, which predictions use."""
    low: float | None
    """The low end of its 95% interval, where it is determined."""
    high: float | None
    """The high end."""
    peak: float | None
    """The published peak."""
    dominant_runs: int
    """The runs in which its term gives over half the time."""
    doubts: list[str]
    """Why the runs do not determine it; empty if they do."""


@dataclass(frozen=True, repr=False)
class Runs(Record):
    """What became of the rows."""

    read: int
    """Rows read; a row that holds several runs counts once for each."""
    used: int
    """Distinct runs, after repeats merge."""
    outliers: int
    """Of those, the outliers, which are scored and not fitted."""
    time_limit: TimeLimit | None
    """The limit at which others were stopped, if any were."""
    totals: TotalRuns | None
    """Those that are totals, if any are."""
    groups: int
    """Groups of alternatives; 0 for a model that ranks nothing."""
    problems: int
    """Problems."""
    dropped: dict[str, int]
    """Rows dropped, by reason."""
    digest: str
    """A digest of the runs, in any order and format."""


@dataclass(frozen=True, repr=False)
class Chip(Record):
    """One chip of a family."""

    runs: int
    """Its distinct runs."""
    data_sheet: dict[str, float]
    """Its value in each of the formula's columns that differ only from chip to chip."""


@dataclass(frozen=True, repr=False)
class Metrics(Record):
    """A card's scores."""

    fit: Scores
    """On the runs that were fitted."""
    fit_without_outliers: Scores | None
    """The same, without any outliers that the fit left out."""
    held_out: Validated | None
    """By cross-validation, as the median over splits."""
    extrapolated: Validated | None
    """On the larger half of the problems, from a fit to the smaller half."""
    new_chip: Validated | None
    """On each chip in turn, from a fit to the others. It needs three chips."""


@dataclass(frozen=True, repr=False)
class Observed(Record):
    """A further measured column that the fit used."""

    term: str
    """The term that it should equal."""
    runs: int
    """The runs in which it was fitted."""
    left_out: int
    """The runs that have it and were left out: it or its term is zero, or it or the run's time is an outlier."""
    error: float | None
    """The term's mean relative error on the fit, which is no held-out score."""


@dataclass(frozen=True, repr=False)
class Finding(Record):
    """Something that a reader of the card should know."""

    kind: Literal[
        "mixed_units",
        "summary_rows",
        "poor_fit",
        "thin_evidence",
        "lack_of_fit",
        "disagreement",
        "no_correction",
        "not_converged",
        "far_from_priors",
        "contradicted_prior",
        "above_peak",
        "flat_response",
        "time_limit",
        "coarse_timer",
        "noisy_repeats",
        "outlier",
        "indistinguishable",
        "no_pairs",
        "unclear_default",
        "dropped",
        "unterminated",
        "defaulted_column",
        "unused_column",
        "left_out_column",
        "few_problems",
        "undetermined",
        "confounded",
        "one_sided",
        "unexercised",
        "out_of_range",
        "edited_card",
        "cannot_run",
        "unmeasured_change",
        "unclear_count",
        "rejected_card",
        "new_chip",
    ]
    """What it is about."""
    message: str
    """The symptom, its likely cause and what to do."""
    headline: str
    """The symptom alone, as one short sentence."""
    remedy: str
    """What to do, which ends the message. It is empty in an older card."""


@dataclass(frozen=True, repr=False)
class Search(Record):
    """How a search ended."""

    stop: Literal["converged", "iteration_limit", "not_finite", "stalled"]
    """Why it stopped."""
    loss: float
    """The error and ranking loss there."""
    objective: float | None
    """What was minimised: that loss as a log-likelihood with the prior penalty, in units of χ²."""
    pair_scale: float | None
    """The scale that was chosen for the ranking term, as a log ratio; null where the fit has no such term."""
    method: int
    """The version of the fitting method. It rises when a release would fit the same runs differently."""


@dataclass(frozen=True, repr=False)
class Stability(Record):
    """How often resampled fits pick the winner that the card picks."""

    mean: float
    """The mean over groups of two or more runs."""
    groups: list[GroupStability]
    """Up to 200 groups, least stable first."""


@dataclass(frozen=True, repr=False)
class Settings(Record):
    """Everything that decides a fit, beside the runs and the model."""

    rank_weight: float
    """The weight of ranking against error in the loss; 0 fits error only (default 2)."""
    tie: float
    """Measured times within this fraction of each other count as tied (default 0.01)."""
    loss: Literal["robust", "log", "squared"]
    """The error to minimise: the log ratio with outliers left out, the squared log ratio, or plain least squares
    (default `robust`)."""
    prior_weight: float
    """The weight of the penalty for leaving the priors; 0 is none (default 1)."""
    seed: int
    """The random seed (default 0)."""
    starts: int
    """How many points the search starts from (default 8)."""
    splits: int
    """The most times that cross-validation is repeated with new folds (default 10)."""
    resamples: int
    """How many bootstrap fits are behind the intervals (default 200)."""
    quick: bool
    """Only fit: skip validation, the bootstrap and the report."""
    correct: bool
    """Also learn a factor on the formula's time, and keep it if it helps on held-out runs."""
    time_limit: bool
    """Look for runs that were stopped at a time limit, and leave them out (default true)."""


@dataclass(frozen=True, repr=False)
class Manifest(Record):
    """How to read a data set and fit it. Command-line flags are a manifest too, laid over the file.  A card records
    all of it but `model` and `fit`, which it holds in full, `gate`, and the keys that name or sum tables."""

    joint: bool | None
    """Whether all the tables under this folder make one card. Default: false."""
    measured: str | None
    """The column of times. With no `model`, a formula is drafted from the other columns."""
    source: str | None
    """Where the runs come from. The card cites it."""
    provenance: Literal["Published", "Derived", "Measured", "Modeled"] | None
    """`Measured` (the default), or `Modeled` for runs that a model produced."""
    rows: str | None
    """The path of the runs in a JSON document, such as `timed.runs` or `.` for the top, or a workbook's sheet. It
    is needed only if several fit."""
    header: str | list[str] | None
    """The column names, in order, for tables that have no header.  A table whose own header has the model's columns
    is still read by that header."""
    sections: dict[str, str]
    """Columns that a log gives in a title above its rows, each with a regular expression: `collective = 'Test:
    (.+)'`. A row takes the first group of the last match above it."""
    pivot: Pivot | None
    """Turns a table with one metric a row into one with one run a row. Each metric becomes a column, and so does
    any column that is constant within each run.  `where` and the mappings read the result. If a run has a metric
    twice with different values, add the column that tells them apart to `by` or `name`. A file without the `name`
    and `value` columns is read as it is."""
    templates: dict[str, Template]
    """Makes a column from a run's name or command by removing the swept values, so that `gzip -9 64.bin` becomes
    `gzip -9 {mb}.bin`.  A table that has the column already, or lacks `of`, is read as it is. A drafted formula may
    have terms for each of up to 8 templates, and then refuses a row with another."""
    chip: str | None
    """The column that names each run's chip, for one card of a family of chips."""
    where: str | None
    """An expression. Only the runs and candidates for which it holds are kept.  It is evaluated before any other
    cell is parsed."""
    valid: str | None
    """An expression that is false for rows that cannot run. They never win, and are never suggested."""
    decimal: Literal["point", "comma"] | None
    """The decimal mark, `point` or `comma`, for tables that do not show it."""
    group: list[str] | None
    """Replaces the model's `group`."""
    problem: list[str] | None
    """Replaces the model's `problem`."""
    id: list[str] | None
    """Replaces the model's `id`."""
    default_column: str | None
    """A true-or-false column that marks each group's present choice, which the card is scored against. Its flag is
    `--default`."""
    inputs: list[str] | None
    """The only columns that a correction or a drafted formula may learn from. List those that are known before a
    run."""
    ignore: list[str]
    """Columns that a correction or a drafted formula may not read.  A table need not have them, unless one looks
    like a misspelling of a column that it has."""
    allow: list[str]
    """Columns that may be learned from although they look like results of the run."""
    columns: dict[str, str | float | bool]
    """Mappings. Each computes a column of the model from the table's columns and other mappings. In its own
    expression, a name means the table's column: `seconds = 'seconds / 1000'`."""
    defaults: dict[str, str | float | bool]
    """An expression to read in place of each column that some tables lack."""
    runs: list[RunsBlock]
    """Where one row holds several runs, each block makes one run of each row."""
    observed: dict[str, str]
    """Further measured columns, such as busy counters, each with the term that it should equal."""
    fix: dict[str, float]
    """Coefficients to hold at a value within their bounds. `per_cycle` means every level, and `'per_cycle[LoFi]'`
    means one.  A level that no run has is refused, unless `coefficients` names it too."""
    coefficients: dict[str, CoefficientOverride]
    """Replaces the model's prior or bounds for a coefficient or a level. A level that no run has is kept in the
    card at its prior, so that it can be priced."""


@dataclass(frozen=True, repr=False)
class StoredModel(Record):
    name: str
    """The model's name."""
    file: list[str]
    """The lines of its file."""


@dataclass(frozen=True, repr=False)
class Digests(Record):
    """Digests of what a card was made from, beside that of the runs."""

    model: str
    """Of the model file, whatever its comments and layout, and before any factors by chip were added."""
    settings: str
    """Of the settings and the manifest."""
    card: str
    """Of all the rest of the card."""


@dataclass(frozen=True, repr=False)
class Uncertainty(Record):
    """The resampled fits, and the error that is left even with the right coefficients."""

    noise: float
    """The log ratio that 95% of held-out runs are within."""
    new_chip_noise: float | None
    """The same on a chip that no run was made on, where whole chips were held out."""
    total_noise: TotalNoise | None
    """The error of each term in a total. Older cards lack it, and their terms' errors all move together."""
    winner_noise: list[WinnerNoise]
    """The error that decides which row of a group is the fastest, as a mixture. Older cards lack it."""
    support: Support | None
    """Where the runs were, for a draft or a correction, which say little of rows far from them."""
    resampled_runs: int
    """About how many runs each resample drew. Where that is not all, the spread was scaled to all."""
    resamples: dict[str, list[float]]
    """Each coefficient's value in every resampled fit."""


@dataclass(frozen=True, repr=False)
class Correction(Record):
    """A learned factor on the formula's time, for what the formula misses."""

    validated: bool
    """Whether it was shown to help on held-out runs. A quick fit keeps one without that."""
    inputs: list[str]
    """The columns that it reads, which a table must have."""
    influence: Influence
    """How much it moves the predictions, and along what."""
    noise_outside: float
    """The log ratio that 95% of runs are within, when the smaller problems predict the larger."""
    formula: FormulaAlone
    """What holds for the formula without it."""
    examples: dict[str, list[float | str]]
    """The inputs of a few of the runs, on which `diff` compares two cards."""
    factor: Factor
    """What was learned."""


@dataclass(frozen=True, repr=False)
class Failures(Record):
    """Which rows failed, and how likely others are to."""

    runs: int
    """The rows that failed, and whose quantities could be read."""
    rules: list[FailureRule]
    """By all the columns that describe a run and, if those are more, by the formula's alone. A table is judged by
    the first whose columns it has."""


@dataclass(frozen=True, repr=False)
class StartedFrom(Record):
    """Another chip's or build's card, and what a fit took from it."""

    name: str
    """Its name."""
    digest: str
    """Its digest."""
    priors: list[str]
    """The coefficients whose values became priors. There are none if it shares none, or if the runs contradict
    them."""
    correction: float
    """The weight of its correction within this card's, from 0 to 1."""
    may_have_seen: bool
    """Whether it may have seen these runs, so that the held-out scores are those of a fit without it."""


@dataclass(frozen=True, repr=False)
class Kind(Record):
    """What a joint card holds for one kind of runs. Each field is that of a card of these runs alone."""

    verdict: Verdict
    """Whether to accept the card for these runs, and why."""
    coefficients: dict[str, str]
    """Each coefficient of its model, and the name that it has in the card."""
    runs: Runs
    """What was read."""
    metrics: Metrics
    """How well the card ranks and times these runs."""
    observed: dict[str, Observed]
    """The further measured columns that the fit used, such as busy counters."""
    findings: list[Finding]
    """What a reader should know of them."""
    stability: Stability | None
    """How often resampled fits pick the same winners."""
    ranges: dict[str, list[float] | list[str]]
    """The values that each priced column took."""
    unvaried: dict[str, str]
    """The other settings that had one value in every run."""
    manifest: Manifest
    """The filter, mappings, keys and fixed values that they were read with."""
    shadowed: list[str]
    """The mapped columns that the tables also had."""
    model: StoredModel
    """The model's name and file."""
    settings_digest: str
    """The digest of the settings and the manifest."""
    uncertainty: Uncertainty | None
    """What the intervals of predictions come from. The resampled fits are the card's."""
    examples: dict[str, list[float | str]]
    """The inputs of a few of the runs."""
    correction: Correction | None
    """A learned factor on the formula's time."""
    failures: Failures | None
    """What the runs that failed show, if any did."""
    start_from: StartedFrom | None
    """The card that its fit started from, if any."""


@dataclass(frozen=True, repr=False)
class PerCycle(Record):
    """Operations a cycle."""

    value: float
    """The rate."""
    provenance: Literal["Published", "Derived", "Measured", "Modeled"]
    """Where it comes from."""


@dataclass(frozen=True, repr=False)
class Fact(Record):
    """A figure with its source."""

    value: float
    """The figure."""
    provenance: Literal["Published", "Derived", "Measured", "Modeled"]
    """Where it comes from."""
    cite: str
    """The source, in words."""


@dataclass(frozen=True, repr=False)
class TimeLimit(Record):
    """The highest time at which runs were stopped."""

    time: float
    """The median of their times."""
    low: float
    """The least of them."""
    high: float
    """The greatest."""
    runs: int
    """How many distinct runs were stopped, at this limit or a lower one. They are neither fitted nor scored."""
    lower: list[Pile]
    """The runs at each lower limit."""
    wrong_picks: int
    """The groups in which the card picks one of them over a run that finished."""
    least_regret: float
    """The least that those picks add to the regret, which is if they had ended at the limit."""


@dataclass(frozen=True, repr=False)
class TotalRuns(Record):
    """The runs that are the sums of several rows."""

    runs: int
    """How many there are."""
    rows: int
    """The rows that they sum."""


@dataclass(frozen=True, repr=False)
class Scores(Record):
    """Ranking and timing quality, as fractions; `None` where undefined."""

    regret: float | None
    """The measured time of the run predicted fastest, divided by its group's best time, minus 1, averaged over
    groups.  Runs that tie for the fastest prediction are averaged. A prediction that is zero, negative or not
    finite ranks last."""
    regret_top_5: float | None
    """The regret of the best of the five runs predicted fastest."""
    worst_regret: float | None
    """The regret of the worst group."""
    pair_accuracy: float | None
    """The share of untied pairs that are in the right order, averaged over groups.  A predicted tie counts as
    half."""
    kendall_tau: float | None
    """Kendall's tau-b, averaged over groups.  Only equal times tie."""
    mape: float | None
    """The mean of `|predicted / measured - 1|`, which this manual calls the mean error.  A prediction that is not
    finite counts as an error of 1e15, so that no mean hides it."""
    median_error: float | None
    """The median of the same."""
    groups: int | None
    """The number of groups with an untied pair, on which the ranking scores rest.  Older cards lack the counts."""
    pairs: int | None
    """The untied pairs in those groups."""
    tied_groups: int | None
    """The groups whose times all tie."""


@dataclass(frozen=True, repr=False)
class Validated(Record):
    """Scores on unseen runs, beside what simpler fits get on the same runs."""

    regret: float | None
    """The measured time of the run predicted fastest, divided by its group's best time, minus 1, averaged over
    groups.  Runs that tie for the fastest prediction are averaged. A prediction that is zero, negative or not
    finite ranks last."""
    regret_top_5: float | None
    """The regret of the best of the five runs predicted fastest."""
    worst_regret: float | None
    """The regret of the worst group."""
    pair_accuracy: float | None
    """The share of untied pairs that are in the right order, averaged over groups.  A predicted tie counts as
    half."""
    kendall_tau: float | None
    """Kendall's tau-b, averaged over groups.  Only equal times tie."""
    mape: float | None
    """The mean of `|predicted / measured - 1|`, which this manual calls the mean error.  A prediction that is not
    finite counts as an error of 1e15, so that no mean hides it."""
    median_error: float | None
    """The median of the same."""
    groups: int | None
    """The number of groups with an untied pair, on which the ranking scores rest.  Older cards lack the counts."""
    pairs: int | None
    """The untied pairs in those groups."""
    tied_groups: int | None
    """The groups whose times all tie."""
    intervals: dict[str, list[float]]
    """Each defined score's 95% interval."""
    baselines: Baselines
    """The scores of simpler fits."""
    differences: dict[str, dict[str, list[float]]]
    """For the baselines `priors`, `best_single`, `default` and `formula`, the 95% interval of this card's `regret`
    and `mape` less theirs, paired by problem. Below zero, the card is better."""
    against_default: AgainstDefault | None
    """The speed-up over the defaults, where some could be scored."""
    without_outliers: Scores | None
    """The scores without the outliers that the card's fit left out, where it left any of these runs out."""
    totals: Scores | None
    """The scores on the totals alone, where single runs were scored too."""
    chips: dict[str, Scores]
    """The scores on each chip's runs, where a column names the chips."""
    far_runs: int | None
    """The runs that took over twice their predicted time, or under half. Older cards lack the count."""
    unit: Literal["problems", "runs", "chips"]
    """What was held out whole."""
    runs: int
    """The runs that were scored."""
    splits: int
    """The random splits; 1 for extrapolation."""
    folds: int
    """The fits in each split."""


@dataclass(frozen=True, repr=False)
class GroupStability(Record):
    """One group's winner, and how sure it is."""

    group: str
    """The group's key."""
    winner: str
    """The run that the card picks: its label, or else what sets it apart. Of a tie, each of them."""
    share: float
    """The share of resampled fits that pick it too."""


@dataclass(frozen=True, repr=False)
class Pivot(Record):
    """How the rows of a long table, one metric each, make runs: a manifest's `[pivot]`."""

    by: str | list[str]
    """The columns that the rows of one run share."""
    name: str | list[str]
    """The column of metric names. The cells of several columns are joined by a dot."""
    value: str
    """The column of values."""
    unit: str | None
    """The column of units. Times then become seconds, sizes bytes and frequencies hertz.  A metric in any other
    unit is left as it is, and must keep that unit."""


@dataclass(frozen=True, repr=False)
class Template(Record):
    """A column that holds another's text without the values that were swept: an entry of a manifest's
    `[templates]`."""

    of: str | list[str]
    """The column of text. Given a list, the first that the table has."""
    values: str | None
    """The prefix of the names of the swept columns.  Where a value occurs several times in the text, the template
    that most rows share is taken."""
    without: str | None
    """A regular expression whose first group is removed from the text."""


@dataclass(frozen=True, repr=False)
class RunsBlock(Record):
    """One of the runs that each row holds."""

    where: str | None
    """A filter that applies as well as the manifest's."""
    columns: dict[str, str | float | bool]
    """Mappings that override the manifest's."""
    optional: bool
    """Whether to skip the block for a table that lacks its columns. Default: false."""


@dataclass(frozen=True, repr=False)
class CoefficientOverride(Record):
    """A manifest's changes to one coefficient, or to one level such as `flops[bf16]`."""

    prior: float | None
    """The best guess before any run."""
    min: float | None
    """The lower bound."""
    max: float | None
    """The upper bound."""


@dataclass(frozen=True, repr=False)
class TotalNoise(Record):
    """The error of each term in a total."""

    noise: float
    """The log ratio that 95% of the held-out picks' time is within, or the card's own `noise` if that is more."""
    correlation: float
    """The most that the correlation between the errors of like problems plausibly is, from 0 to 1."""


@dataclass(frozen=True, repr=False)
class WinnerNoise(Record):
    """One part of the error that decides which row of a group is the fastest."""

    scale: float
    """The scale of a Gumbel error in each row's log time."""
    weight: float
    """The share of groups that have it."""


@dataclass(frozen=True, repr=False)
class Support(Record):
    """Points that cover the measured problems, in the logarithms of their sizes."""

    columns: list[list[Any]]
    """Each column, with its least size but for zero."""
    reach: float
    """The distance from the nearest centre within which 95% of held-out problems were."""
    centres: list[list[float]]
    """Each centre's coordinates."""


@dataclass(frozen=True, repr=False)
class Influence(Record):
    """How much a correction moves the predictions for the runs."""

    typical: float
    """The median of `|factor - 1|`."""
    range: list[float]
    """The factors that the middle 90% of the runs are between."""
    follows: list[Followed]
    """What the factor follows most, strongest first."""


@dataclass(frozen=True, repr=False)
class FormulaAlone(Record):
    """The parts of a card that a correction changes, as they are without it."""

    grade: Literal["accept", "check", "reject"]
    """The verdict's grade."""
    reasons: list[str]
    """The reasons for it."""
    metrics: Metrics
    """The scores."""
    noise: float
    """The log ratio that 95% of held-out runs are within."""
    new_chip_noise: float | None
    """The same on a new chip."""
    total_noise: TotalNoise | None
    """The error of each term in a total."""
    winner_noise: list[WinnerNoise]
    """The error that decides which row of a group is the fastest."""


@dataclass(frozen=True, repr=False)
class Factor(Record):
    """What a correction has learned."""

    features: list[str | dict[str, Any]]
    """What it reads of each row."""
    extents: list[Extent]
    """Where the runs were."""
    trees: list[Tree]
    """Boosted trees."""
    process: Process | None
    """A Gaussian process, where the runs were few."""


@dataclass(frozen=True, repr=False)
class FailureRule(Record):
    """The failures, as some columns show them."""

    columns: list[str]
    """The model's own columns that it reads."""
    further: list[list[Any]]
    """Its further columns, and whether each holds text."""
    known: list[int]
    """The sorted hashes of the rows that surely fail."""
    suspected: list[int]
    """Those of the rows that never ran, and whose one failure may have been an accident."""
    risk: Risk
    """The chance for any other row."""


@dataclass(frozen=True, repr=False)
class Pile(Record):
    """Runs that all took about one time."""

    time: float
    """The median of their times."""
    low: float
    """The least of them."""
    high: float
    """The greatest."""
    runs: int
    """How many distinct runs they are."""


@dataclass(frozen=True, repr=False)
class Baselines(Record):
    """What a card has to beat."""

    priors: Scores
    """The model at its priors, unfitted."""
    error_only: Scores
    """The same fit without the ranking term."""
    best_single: Scores | None
    """Always choosing the alternative, by `id`, that was best on the training problems.  Where a group lacks it,
    the next best is chosen. It predicts no times, so it has no errors. It is null unless most groups have two
    alternatives that recur in other groups."""
    default: Scores | None
    """Each group's present choice, with `--default`.  It counts the groups that have one timed default and an
    alternative, and has only regrets."""
    formula: Scores | None
    """The card without its correction."""


@dataclass(frozen=True, repr=False)
class AgainstDefault(Record):
    """How the card does against the defaults, on the held-out groups that have one timed default and an
    alternative."""

    groups: int
    """Those groups."""
    fastest: Speedup
    """Always taking the row that is predicted fastest."""
    best: Speedup
    """What `predict --best` does. Each group is decided by a margin that other problems set."""
    margin: float
    """`predict --best` keeps a default unless its predicted time is above the fastest row's by over this fraction.
    At 30, it keeps them all."""


@dataclass(frozen=True, repr=False)
class Followed(Record):
    """A quantity that a correction follows."""

    quantity: str
    """A column, a term, or a product of them. `formula` is the formula's time."""
    explains: float
    """The share of the log factor's variance that it explains alone."""


@dataclass(frozen=True, repr=False)
class Extent(Record):
    """The measured range of one feature."""

    feature: int
    """The feature, by index."""
    least: float
    """Its least value."""
    most: float
    """Its greatest value."""
    scale: float
    """Distances are differences of `asinh(value / scale)`, which are log ratios well above this size."""


@dataclass(frozen=True, repr=False)
class Tree(Record):
    """One tree. Each level adds a binary digit to the leaf's index: 1 if its feature is above its threshold."""

    features: list[int]
    """The feature of each level, by index."""
    thresholds: list[float]
    """The threshold of each level."""
    leaves: list[int]
    """The leaves, two to the power of the levels, in millionths of a log ratio."""


@dataclass(frozen=True, repr=False)
class Process(Record):
    """A sum of kernels, one around each run."""

    axes: list[ProcessAxis]
    """The coordinates that distances are measured in."""
    centres: list[list[float]]
    """Each run's coordinates."""
    weights: list[float]
    """Each run's weight."""


@dataclass(frozen=True, repr=False)
class Risk(Record):
    """The log odds that a row fails. Columns are given by index."""

    sizes: list[Size]
    """The columns of numbers."""
    values: list[list[Any]]
    """Single values, each after its column. Text is given by its hash."""
    bumps: list[list[float]]
    """The centres of the bumps, in the sizes' coordinates."""
    weights: list[float]
    """One for a constant, and then one for each of those."""


@dataclass(frozen=True, repr=False)
class Speedup(Record):
    """One way of picking, against the defaults. Each figure is over all splits."""

    speedup: float
    """The geometric mean of the default's time over the pick's."""
    interval: list[float] | None
    """Its 95% interval; null where it rests on one problem."""
    replaced: float
    """The share of groups in which the pick is not the default."""
    slower: float
    """The share that get slower by more than a tie."""
    much_slower: float
    """The share that get over 5% slower."""
    worst_slowdown: float
    """The greatest time of a pick over its default's, less 1; 0 if none is slower."""
    worst_group: str | None
    """The group that has it."""


@dataclass(frozen=True, repr=False)
class ProcessAxis(Record):
    """A coordinate: `asinh(feature / scale) / length`."""

    feature: int
    """The feature, by index."""
    scale: float
    """Well above this size, the coordinate is logarithmic."""
    length: float
    """The kernel's length along it."""


@dataclass(frozen=True, repr=False)
class Size(Record):
    """A column's standardised logarithm."""

    column: int
    """The column."""
    least: float
    """Its least size but for zero."""
    centre: float
    """The mean of its logarithm."""
    spread: float
    """The standard deviation of that."""
