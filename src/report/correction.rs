//! The page's account of a correction: how much it moves the predictions.

use maud::{Markup, html};

use crate::card::fields::Card;
use crate::text::{self, percent};

pub(super) fn section(card: &Card) -> Option<Markup> {
    let correction = card.correction.as_ref()?;
    let [low, high] = correction.influence.range.map(|factor| format!("{factor:.2}"));
    Some(html! {
        p {
            "The card's prediction is the formula's, multiplied by a factor that was learned from the runs. "
            b { "It moves a typical time by " (percent(correction.influence.typical)) "." }
            " For nine runs in ten it is between " (low) " and " (high) ". "
            @if let Some(held) = &card.metrics.held_out {
                "Held out, it takes the mean error from " (percent(held.formula_scores().mape)) " to " (percent(held.scores.mape)) "."
            } @else { "It was not validated." }
        }
        p { "It makes up for the formula's errors. The " a href="#residuals" { "residuals" } " show what those follow." }
        p.aside {
            "Far from the measured runs, the factor fades to 1. It reads "
            (text::list(&correction.inputs, usize::MAX)) "."
        }
    })
}
