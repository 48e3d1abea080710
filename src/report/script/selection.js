// Which runs a view selects, and how far off they are.

import { counted, percent, signed } from "./format.js";

/** @import { Runs } from "./runs.js" */
/** @import { Search, Test } from "./search.js" */
/** @import { Series } from "./series.js" */
/** @import { Bound, View } from "./view.js" */

/**
 * A byte for each run, which is 1 if it is selected. `null` where nothing narrows the runs.
 * @typedef {Uint8Array | null} Selection
 */

/**
 * @param {Runs} runs
 * @param {Search} search
 * @param {View} view
 * @param {Series} ranged The series that the view's `from` and `to` are in.
 * @returns {Selection}
 */
export function select(runs, search, view, ranged) {
  /** @type {Test[]} */
  const tests = [];
  /** @param {Bound} bound */
  const addBound = ({ key, low, high }) => {
    const values = runs.series.get(key)?.values ?? [];
    tests.push((run) => values[run] >= low && values[run] <= high);
  };
  view.within.forEach(addBound);
  if (view.from || view.to) {
    const scale = ranged.scale === "error" ? 100 : 1;
    addBound({
      key: ranged.key,
      low: Number(view.from || -Infinity) / scale,
      high: Number(view.to || Infinity) / scale,
    });
  }
  if (view.runs) {
    const [chosen, numbers] = [new Set(view.runs.split(",").map(Number)), runs.get("run").values];
    tests.push((run) => chosen.has(numbers[run]));
  }
  if (view.search.trim()) tests.push(search.test(view.search));
  if (tests.length === 0) return null;
  const selection = new Uint8Array(runs.all.length).fill(1);
  for (const test of tests) {
    for (let run = 0; run < selection.length; run++) if (selection[run] && !test(run)) selection[run] = 0;
  }
  return selection;
}

/** The errors of some runs. */
export class Tally {
  runs = 0;
  /** Those that have the prediction. */
  scored = 0;
  sizes = 0;
  errors = 0;
  least = Infinity;
  most = -Infinity;

  /**
   * @param {number} error
   * @param {number} weight
   */
  add(error, weight) {
    this.runs += weight;
    if (Number.isNaN(error)) return;
    this.scored += weight;
    this.sizes += weight * Math.abs(error);
    this.errors += weight * error;
    this.least = Math.min(this.least, error);
    this.most = Math.max(this.most, error);
  }

  get meanError() {
    return this.sizes / this.scored;
  }

  get bias() {
    return this.errors / this.scored;
  }

  get range() {
    return this.scored ? `${signed(this.least)} to ${signed(this.most)}` : "";
  }
}

/**
 * The count and the error of some runs, in words.
 * @param {Runs} runs
 * @param {Iterable<number>} some
 * @param {string} prediction
 */
export function summary(runs, some, prediction) {
  const [tally, errors, { about }] = [new Tally(), runs.get(`error.${prediction}`).values, runs];
  for (const run of some) tally.add(errors[run], runs.weights[run]);
  const [count, scored] = [Math.round(tally.runs), Math.round(tally.scored)];
  const share = `${about.held < about.count ? "About " : ""}${count} of `;
  const which = `${count === about.count ? "All " : share}${counted(about.count, "run")}`;
  if (count === 0) return `None of ${counted(about.count, "run")}`;
  if (scored === 0) return `${which}, with no prediction ${about.predictions[prediction]}`;
  const basis = scored < count ? `, on the ${scored} that have it` : "";
  return `${which}: mean error ${percent(tally.meanError)} ${about.predictions[prediction]}, bias ${signed(tally.bias)}${basis}`;
}
