// The columns of the table of runs, in the order of its headings, and the orders that they give.

import { signed } from "./format.js";
import { inWordOrder } from "./sorting.js";

/** @import { Runs } from "./runs.js" */

/**
 * @typedef {object} Column
 * @property {(run: number) => string} text
 * @property {ArrayLike<number>} [values] For a column of numbers.
 */

/** @type {(runs: Runs, prediction: string) => Column[]} */
export function tableColumns(runs, prediction) {
  /** @type {(key: string) => Column} */
  const words = (key) => ({ text: (run) => runs.text(key, run) });
  /** @type {(key: string) => Column} */
  const times = (key) => ({ text: (run) => runs.time(key, run), values: runs.get(key).values });
  const errors = runs.get(`error.${prediction}`).values;
  return [
    words("name"),
    { text: (run) => runs.keys(run) },
    { text: (run) => runs.place(run) },
    times("measured"),
    ...Object.keys(runs.about.predictions).map((own) => times(`predicted.${own}`)),
    { text: (run) => signed(errors[run]), values: errors },
    words("bottleneck"),
    words("note"),
  ];
}

/**
 * Runs with no value come last.
 * @param {Runs} runs
 * @param {ArrayLike<number>} values
 * @param {number} direction
 */
function orderedBy(runs, values, direction) {
  const keys = new Float64Array(values).map((value) => (Number.isNaN(value) ? Number.MAX_VALUE : direction * value));
  return runs.all.toSorted((a, b) => keys[a] - keys[b] || a - b);
}

/**
 * By the factor that a prediction is off, so that twice and half are equally bad.
 * @param {Runs} runs
 * @param {string} prediction
 */
export function worstFirst(runs, prediction) {
  const errors = new Float64Array(runs.get(`error.${prediction}`).values);
  return orderedBy(
    runs,
    errors.map((error) => (error <= -1 ? Number.MAX_VALUE : Math.abs(Math.log1p(error)))),
    -1,
  );
}

/**
 * @param {Runs} runs
 * @param {Column} column
 * @param {number} direction
 */
export function sortedBy(runs, { text, values }, direction) {
  if (values) return orderedBy(runs, values, direction);
  const texts = Array.from(runs.all, text);
  const ranks = new Map([...new Set(texts)].sort(inWordOrder).map((own, rank) => [own, own ? rank : NaN]));
  return orderedBy(
    runs,
    texts.map((own) => ranks.get(own) ?? NaN),
    direction,
  );
}
