// The values of the chosen label: their errors, and the colour that each has in every plot.

import { html, svg } from "./dom.js";
import { shortened } from "./format.js";
import { Tally } from "./selection.js";

/** @import { Runs } from "./runs.js" */
/** @import { Series } from "./series.js" */

/** The style sheet has a colour for each style below this one, which is grey. */
export const GREY = 7;
/** A column of numbers with more values is no label. */
const MOST_NUMBERS = 24;

const CIRCLE = "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0";
const OUTLINES = [CIRCLE, "m-3.5-3.5h7v7h-7z", "m0-5 5 9h-10z", "m0-5.5 5.5 5.5-5.5 5.5-5.5-5.5z"];

/**
 * A point's shape, so that styles differ in more than colour.
 * @param {number} style
 */
export function outlineOf(style) {
  return style === GREY ? CIRCLE : OUTLINES[style % OUTLINES.length];
}

/**
 * @param {string} text
 * @param {number} style
 */
export function legendKey(text, style) {
  const point = svg(
    "svg",
    { viewBox: "-7 -7 14 14" },
    svg("path", { d: `M0 0${outlineOf(style)}`, class: `style-${style}` }),
  );
  return html("li", {}, point, shortened(text, 60));
}

/**
 * The ranking's labels first. Any other must differ between the runs, and be shared by some.
 * @param {Runs} runs
 */
export function labelsOf(runs) {
  /** @param {Series} own */
  const isLabel = (own) =>
    own.distinct > 1 && own.distinct < runs.all.length && (own.scale === "words" || own.distinct <= MOST_NUMBERS);
  const columns = runs.offered("column").filter((own) => own.key === "bottleneck" || isLabel(own));
  const [words, numbers] = ["words", "number"].map((scale) => columns.filter((own) => own.scale === scale));
  return [...runs.offered("label"), ...words, ...numbers];
}

export class Labelled {
  /**
   * @param {Runs} runs
   * @param {Series} label
   * @param {string} prediction
   */
  constructor(runs, label, prediction) {
    const errors = runs.get(`error.${prediction}`).values;
    this.label = label;
    this.tallies = Array.from({ length: label.distinct }, () => new Tally());
    /** A run with each value. */
    this.examples = new Uint32Array(label.distinct);
    for (const run of runs.all) {
      this.tallies[label.codes[run]].add(errors[run], runs.weights[run]);
      this.examples[label.codes[run]] = run;
    }
    const sizes = this.tallies.map((tally) => tally.meanError || 0);
    this.worstFirst = [...sizes.keys()].sort((a, b) => sizes[b] - sizes[a]);
    /** Few values keep their colours whichever prediction is shown. Of many, the worst have one. */
    this.coloured = label.distinct > GREY ? this.worstFirst.slice(0, GREY) : [...sizes.keys()];
    const styles = new Uint8Array(label.distinct).fill(GREY);
    for (const [style, code] of this.coloured.entries()) styles[code] = style;
    this.styles = new Uint8Array(runs.all.length).map((_, run) => styles[label.codes[run]]);
  }

  /** @param {number} code */
  textOf(code) {
    const text = this.label.textOf(code) || "(empty)";
    return this.label.parts.length > 0 ? text : `${this.label.name}=${text}`;
  }

  /**
   * What selects the runs with one value.
   * @param {number} code
   */
  boundOf(code) {
    const value = this.label.values[this.examples[code]];
    return { key: this.label.key, low: value, high: value };
  }

  legend() {
    const keys = this.coloured.map((code, style) => legendKey(this.textOf(code), style));
    const others = this.label.distinct - keys.length;
    return others > 0 ? [...keys, legendKey(`${others} more, with smaller errors`, GREY)] : keys;
  }
}
