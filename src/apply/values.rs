//! What a mark's expression may name in a card, and its value.

use std::sync::LazyLock;

use calibrate_price::mappings::evaluate::{Value as Cell, evaluate};
use indexmap::IndexMap;
use regex::{Captures, Regex};

use crate::card::fields::Card;
use crate::error::{Error, ErrorKind, Result};
use crate::model::expr::Expr;
use crate::model::hardware::STREAMS;
use crate::model::parse::{parse_expression, quote_name};
use crate::read::quantity::compiled;
use crate::text::{self, excerpt};

/// A name in backticks, or a word with any level, as in `per_cycle[HiFi4]` and `streams.read`.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"`[^`]*`|\b[^\W\d]\w*(?<level>\[(?:\[[^\]]*\]|[^\]])*\]|(?:\.\w+)+)?"));

#[derive(Clone)]
pub(super) struct Value {
    /// `None` where the card has not even a guess.
    pub number: Option<f64>,
    /// Why the runs do not determine it.
    pub doubt: Option<String>,
}

/// A card's coefficients and hardware figures, by name.
pub(super) struct Values(IndexMap<String, Value>);

impl Values {
    pub fn of(card: &Card) -> Self {
        let mut values = IndexMap::new();
        let mut add = |name: &str, number, why: Option<String>| {
            let doubt = why.map(|why| format!("the runs do not determine `{name}`: {why}"));
            values.entry(name.to_owned()).or_insert(Value { number, doubt });
        };
        for (name, estimate) in &card.coefficients {
            let status = estimate.status;
            add(name, Some(estimate.value), (!status.is_determined()).then(|| format!("it is {status}")));
        }
        for (name, figure) in &card.hardware {
            add(name, Some(figure.fitted), (!figure.is_determined()).then(|| figure.doubts.join(", and ")));
        }
        card.peak_bytes_per_s.inspect(|&peak| add("peak_bytes_per_s", Some(peak), None));
        // A chip's file lists every rate and share, of which these runs may have had only some.
        let streams = card.streams.iter().flat_map(|_| STREAMS).map(|stream| format!("streams.{stream}"));
        let levels = card.models().filter_map(|model| {
            model.column(&model.file.hardware.matrix_rates.as_ref()?.per).map(|at| model.columns[at].words())
        });
        for name in levels.flatten().map(|level| format!("matrix_rates.{level}")).chain(streams) {
            add(&name, None, Some("none of them measures it".to_owned()));
        }
        Self(values)
    }

    fn get(&self, name: &str) -> Option<&Value> {
        let in_any_case = || self.0.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        self.0.get(name).or_else(in_any_case)
    }

    /// Whether what follows a `calibrate:` is the rest of a sentence: no expression, and its first word none of the card's.
    pub fn is_prose(&self, text: &str) -> bool {
        !parse_expression(&quoted(text)).is_ok_and(|expr| expr.names().next().is_some())
            && NAME.find(text).is_none_or(|word| self.get(word.as_str().trim_matches('`')).is_none())
    }

    pub fn evaluate(&self, source: &str) -> Result<Value> {
        let (shown, source) = (excerpt(source.as_bytes()), quoted(source));
        let expr = parse_expression(&source).map_err(|mistake| {
            let error = mistake.shown_in(&source, "the mark", ErrorKind::Usage);
            let remedy = format!("{} Put any remark before the mark, or after a `;`.", error.remedy().unwrap_or(""));
            error.with_remedy(remedy)
        })?;
        let named =
            |node: &Expr| node.name().map(|name| Ok((node.at, self.get(name).ok_or_else(|| self.unknown(name))?)));
        let read: IndexMap<_, _> = expr.nodes().filter_map(named).collect::<Result<_>>()?;
        if read.is_empty() {
            return Err(
                Error::usage(format!("the mark `{shown}` names nothing in the card")).with_remedy(self.listed())
            );
        }
        let doubt = read.values().find_map(|value| value.doubt.clone());
        let number = evaluate(&expr, &|at| Cell::Number(read[&at].number.unwrap_or(f64::NAN))).and_then(Cell::number);
        let number = number.filter(|number| number.is_finite() && read.values().all(|value| value.number.is_some()));
        if number.is_none() && doubt.is_none() {
            return Err(Error::usage(format!("`{shown}` is no finite number for this card"))
                .with_remedy("Look for a division by zero, or for text in arithmetic."));
        }
        Ok(Value { number, doubt })
    }

    fn unknown(&self, name: &str) -> Error {
        let nearest = text::nearest(name, self.0.keys().map(String::as_str));
        let hint = nearest.map(|nearest| format!("The nearest is `{nearest}`. ")).unwrap_or_default();
        Error::usage(format!("the card has no coefficient or hardware figure `{}`", excerpt(name.as_bytes())))
            .with_remedy(hint + &self.listed())
    }

    fn listed(&self) -> String {
        format!("It has {}.", text::names(self.0.keys()))
    }
}

/// With each name that has a level in backticks, as the expression language needs it.
fn quoted(source: &str) -> String {
    let quote = |name: &Captures| if name.name("level").is_some() { quote_name(&name[0]) } else { name[0].to_owned() };
    NAME.replace_all(source, quote).into_owned()
}
