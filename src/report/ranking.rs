//! The page's section on ranking: the wrong picks and their causes, each group's order, and how stable the picks are.

use maud::{Markup, html};

use super::hover::Hovers;
use super::html::{cut, keyed, picture, share, table};
use super::picks::Pick;
use super::prediction::Prediction;
use super::study::Study;
use super::{address, order};
use crate::judge::stability::{GroupStability, Stability};
use crate::runs::names::MOST_TIED;
use crate::text::{counted, figure, percent};

/// The wrong picks that each table lists.
const MOST_WRONG: usize = 50;
/// The groups whose stability is shown before the reader asks for more.
const LEAST_STABLE: usize = 5;

fn listed<'s>(study: &'s Study, by: Prediction) -> &'s [Pick] {
    let wrong = study.wrong_picks(by);
    &wrong[..wrong.len().min(MOST_WRONG)]
}

/// The runs that the section links to.
pub(super) fn linked(study: &Study) -> Vec<usize> {
    let picks = [Prediction::HeldOut, Prediction::Card].into_iter().flat_map(|by| listed(study, by));
    picks.flat_map(|pick| pick.picked.iter().take(MOST_TIED).copied().chain([pick.slowest(), pick.fastest()])).collect()
}

pub(super) fn section(study: &Study, plot: &str) -> Option<Markup> {
    study.picks(Prediction::Card).first()?;
    let caption = html! {
        "A panel is a group, worst first, with the ranks predicted " (study.main.whose())
        ". Runs on the diagonal are in the right order." (cut(study.picks(study.main).len(), order::MOST_GROUPS, "worst"))
    };
    Some(html! {
        @for by in [Prediction::HeldOut, Prediction::Card] { @if !study.picks(by).is_empty() { (wrong_picks(study, by)) } }
        h3 { "Measured and predicted order" }
        div.unscripted { (picture(plot, &caption)) }
        div.scripted { ul #order-legend .legend {} div #order .panels.small {} p.aside { (caption) } }
        @if let Some(stability) = &study.card.stability { (decision_stability(stability)) }
    })
}

fn wrong_picks(study: &Study, by: Prediction) -> Markup {
    let (wrong, tie) = (study.wrong_picks(by).len(), percent(study.card.settings.tie));
    let mut hovers = Hovers::new(study);
    let rows = html! { @for pick in listed(study, by) { (wrong_pick(study, &mut hovers, pick, by)) } };
    html! { div id={ "wrong-" (by.key()) } {
        h3 { "Groups ranked wrongly " (by.whose()) }
        @if wrong == 0 {
            p { "None: in every group, the pick is within " (tie) " of the fastest." }
        } @else {
            p {
                "In " (wrong) " of " (counted(study.picks(by).len(), "group")) " with a choice, the pick is over " (tie)
                " slower than the fastest. Where several tie, their mean counts. The times are those predicted " (by.whose())
                @if by == Prediction::HeldOut { ", and the terms are the card's" } "." (cut(wrong, MOST_WRONG, "worst"))
            }
            (table(&["Group", ">Regret", "Picked", "Fastest", "Misled by"], &rows))
        }
    } }
}

fn wrong_pick(study: &Study, hovers: &mut Hovers, pick: &Pick, by: Prediction) -> Markup {
    let (tied, group) = (pick.picked.len(), hovers.group(pick.fastest()));
    let mut named = |run: usize| {
        let name = Some(hovers.name(run)).filter(|name| !name.is_empty());
        html! {
            a href=(address::of_row(run)) { (name.unwrap_or_else(|| study.data.runs().place(run))) }
            small { "took " (study.time(study.data.times()[run])) ", predicted " (figure(study.predicted(by)[run])) }
        }
    };
    let pair = [pick.slowest(), pick.fastest()];
    html! { tr {
        td { (group) small.scripted { a href=(address::of_pair(pair, by)) { "Compare the two" } } }
        (keyed(Some(pick.regret), html! { (percent(pick.regret)) @if tied > 1 { small { "mean of " (tied) " tied" } } }))
        td {
            @for (place, &run) in pick.picked.iter().take(MOST_TIED).enumerate() { @if place > 0 { "or " } (named(run)) }
            @if tied > MOST_TIED { "or " (tied - MOST_TIED) " more" }
        }
        td { (named(pick.fastest())) }
        td { (cause(study, pair, by)) }
    } }
}

/// The card's term that favours the pick most, and the steps from that to the gap between the two predictions.
fn cause(study: &Study, [picked, fastest]: [usize; 2], by: Prediction) -> Markup {
    let [gap, by_card] = [by, Prediction::Card].map(|by| study.predicted(by)[fastest] - study.predicted(by)[picked]);
    let more = |time: f64| format!("{} {}", figure(time.abs()), if time < 0.0 { "less" } else { "more" });
    html! {
        @if gap <= 0.0 {
            "no term" small { "the model gives both one time" }
        } @else if let Some((term, excess)) = most_against(study, fastest, picked).filter(|&(_, excess)| excess > 0.0) {
            code { (term) }
            small {
                "charges the fastest " (study.time(excess)) " more"
                @if figure(by_card) != figure(excess) { ", and the card's other terms " (more(by_card - excess)) }
                @if figure(gap) != figure(by_card) { "; held out, the difference is " (more(gap - by_card)) }
                @if figure(gap) != figure(excess) { ": a gap of " (figure(gap)) }
            }
        } @else {
            "no term of the card" small { "only the fits without this group favour the pick, by " (study.time(gap)) }
        }
    }
}

/// The part of the card's prediction that charges one run most beyond what it charges another, and by how much.
fn most_against<'s>(study: &'s Study, run: usize, other: usize) -> Option<(&'s str, f64)> {
    let gap = |by: Prediction| study.predicted(by)[run] - study.predicted(by)[other];
    let mut excess: Vec<_> = study.split.iter().map(|(_, parts)| parts[run] - parts[other]).collect();
    // Where a different term wins a `max` in each run, only the gap between the two counts.
    let limits_only = |run: usize, other: usize| {
        study.split.iter().position(|(name, parts)| name == study.bottlenecks[run] && parts[other] == 0.0)
    };
    if let (Some(winner), Some(rival)) = (limits_only(run, other), limits_only(other, run)) {
        excess[winner] += std::mem::take(&mut excess[rival]);
    }
    let correction = ("correction", gap(Prediction::Card) - gap(study.formula()));
    study.split.iter().map(|(name, _)| name.as_str()).zip(excess).chain([correction]).max_by(|a, b| a.1.total_cmp(&b.1))
}

fn decision_stability(stability: &Stability) -> Markup {
    let groups = |groups: &[GroupStability]| {
        let rows =
            html! { @for own in groups { tr { td { (own.group) } td { (own.winner) } (share(Some(own.share))) } } };
        table(&["Group", "The card's pick", ">Resampled fits that agree"], &rows)
    };
    let (least, rest) = stability.groups.split_at(stability.groups.len().min(LEAST_STABLE));
    html! {
        h3 { "Decision stability" }
        p {
            "Fits to resampled runs pick the card's winner " (percent(stability.mean))
            " of the time. The least stable groups come first."
        }
        (groups(least))
        @if !rest.is_empty() { details { summary { (counted(rest.len(), "more group")) } (groups(rest)) } }
    }
}
