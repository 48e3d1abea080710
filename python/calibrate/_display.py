"""A card as a notebook shows it."""

import re
from html import escape

from . import records
from ._report import Plot
from ._wording import in_python

_GRADE_COLOURS = {"accept": "#1a7f37", "check": "#9a6700", "reject": "#cf222e"}
_SHOWN_COEFFICIENTS = 40


def scores_of(card: records.CardFields | records.Kind) -> str:
    held_out = card.metrics.held_out
    scores = held_out or card.metrics.fit
    named = {"regret": scores.regret, "pair accuracy": scores.pair_accuracy, "mean error": scores.mape}
    figures = ", ".join(f"{name} {value:.1%}" for name, value in named.items() if value is not None)
    return f"{'held out' if held_out else 'not validated; on the training runs'}: {figures}"


def card_html(card: records.CardFields, formula: str | None, residuals: list[Plot]) -> str:
    badge = f"background:{_GRADE_COLOURS[card.verdict.grade]};color:#fff;padding:2px 8px;border-radius:4px"

    def summary(kind: records.CardFields | records.Kind) -> str:
        model = "a drafted formula" if formula else f"the model {kind.model.name}"
        runs = f"{kind.runs.used:,} runs, by {model}{' with a correction' if kind.correction else ''}"
        return f"<p>{escape(runs)}; {scores_of(kind)}.</p>"

    parts = [
        f'<h3>{escape(card.name)} <span style="{badge}">{card.verdict.grade}</span></h3>',
        "".join(map(summary, card.kinds.values())) or summary(card),
        "<ul>" + "".join(f"<li>{_prose(reason)}</li>" for reason in card.verdict.reasons) + "</ul>",
        f'<pre style="white-space:pre-wrap">{escape(formula)}</pre>' if formula else "",
        _coefficients(card.coefficients),
        "".join(plot._repr_html_() for plot in residuals)
        or "<p>For its plots, show <code>card.with_runs(runs)</code>.</p>",
    ]
    # The classes keep a notebook from reading a `$` in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _prose(text: str) -> str:
    return re.sub(r"`([^`]*)`", r"<code>\1</code>", escape(in_python(text)))


def _coefficients(coefficients: dict[str, records.Estimate]) -> str:
    def row(tag: str, cells: list[str]) -> str:
        style = "text-align:left;padding:0.3em 0.7em"
        return "<tr>" + "".join(f'<{tag} style="{style}">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"

    rows = [row("th", ["Coefficient", "Value", "95% interval", "Status"])]
    for name, estimate in list(coefficients.items())[:_SHOWN_COEFFICIENTS]:
        value = f"{estimate.value:.4g} {estimate.unit or ''}"
        rows.append(row("td", [name, value, _interval(estimate), _status(estimate)]))
    hidden = len(coefficients) - _SHOWN_COEFFICIENTS
    more = f"<p>{hidden} more are in <code>card.coefficients</code>.</p>" if hidden > 0 else ""
    return f'<table style="margin:1em 0">{"".join(rows)}</table>{more}'


def _interval(estimate: records.Estimate) -> str:
    if estimate.low is None:
        return "" if estimate.high is None else f"at most {estimate.high:.4g}"
    return f"at least {estimate.low:.4g}" if estimate.high is None else f"{estimate.low:.4g} to {estimate.high:.4g}"


def _status(estimate: records.Estimate) -> str:
    partners = f" with {', '.join(estimate.partners)}" if estimate.partners else ""
    return estimate.status.replace("_", "-") + partners + (", but the model misses" if estimate.model_misses else "")
