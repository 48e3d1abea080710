//! The page's section on how the picks do against the defaults.

use maud::{Markup, html};

use super::html::{keyed, share, table};
use crate::card::fields::Card;
use crate::judge::against_default::{AgainstDefault, Speedup};
use crate::text::{counted, percent};
use crate::validation::score::GROSS_FACTOR;

const HEADINGS: [&str; 7] = ["Pick", "Scored on", ">Speed-up", ">Replaced", ">Slower", ">Over 5% slower", ">Worst"];

fn when(margin: f64) -> String {
    if margin < GROSS_FACTOR {
        format!("unless it is predicted over {} slower", percent(margin))
    } else {
        "always".to_owned()
    }
}

pub(super) fn section(card: &Card) -> Option<Markup> {
    let held = card.metrics.held_out.as_ref()?.against_default.as_ref()?;
    let larger = card.metrics.extrapolated.as_ref().and_then(|larger| larger.against_default.as_ref());
    let row = |name: Markup, scored_on: &str, groups: usize, own: &Speedup| {
        html! { tr {
            td { (name) }
            td.quiet { (scored_on) small { (counted(groups, "group")) } }
            (keyed(Some(own.speedup), html! {
                (format!("{:.3}×", own.speedup))
                @if let Some([low, high]) = own.interval { small { (format!("{low:.3} to {high:.3}")) } }
            }))
            @for figure in [own.replaced, own.slower, own.much_slower, own.worst_slowdown] { (share(Some(figure))) }
            td.quiet { (own.worst_group.as_deref().unwrap_or("–")) }
        } }
    };
    let rows = html! { @for (scored_on, own) in [("held out", Some(held)), ("larger problems", larger)] {
        @if let Some(AgainstDefault { groups, fastest, best, .. }) = own {
            (row(html! { code { "--best" } }, scored_on, *groups, best))
            (row(html! { "Fastest" }, scored_on, *groups, fastest))
        }
    } };
    Some(html! {
        (table(&[&HEADINGS[..], &["Worst group"]].concat(), &rows))
        p.aside {
            b { "Fastest" } " always takes the row that is predicted fastest. " code { "predict --best" }
            " keeps the default " (when(held.margin))
            @if let Some(larger) = larger.filter(|larger| larger.margin > held.margin) {
                "; outside the measured runs, " (when(larger.margin))
            }
            ". Here each group is decided by a margin that other problems set. " b { "Speed-up" }
            " is the geometric mean of the default's time over the pick's."
        }
    })
}
