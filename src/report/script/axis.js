// Axes with a padded range and round ticks, whatever the values.

import { brief, shortened } from "./format.js";

/** @import { Series } from "./series.js" */

/**
 * @typedef {object} Axis
 * @property {(value: number) => number} share How far along a value is. One beyond an end is at that end.
 * @property {[number, string][]} ticks Values, with their labels.
 * @property {[number, number]} ends
 */

const PADDING = 0.05;
/** A quantity that spans this ratio gets a logarithmic axis, as in the plots for paper. */
const WIDE = 20;
/** A label with more values has no room to name them. */
const MOST_NAMED = 8;
/** The ratios that an axis of errors marks, in this order, while there is room. */
const ERROR_TICKS = [
  1, 2, 0.5, 10, 0.1, 100, 0.01, 1e3, 1e-3, 5, 0.2, 3, 0.3, 1.5, 1.2, 0.8, 1.1, 0.9, 1.05, 0.95, 1.02, 0.98, 1.01, 0.99,
  0.7, 1.4, 0.6,
];

/**
 * The least and greatest of the finite values above a floor, or 1 twice.
 * @param {ArrayLike<number>[]} lists
 */
function extent(lists, floor = -Infinity) {
  let [least, most] = [Infinity, -Infinity];
  for (const values of lists) {
    for (let at = 0; at < values.length; at++) {
      if (values[at] > floor && values[at] < least) least = values[at];
      if (values[at] > floor && values[at] > most) most = values[at];
    }
  }
  return least <= most ? [least, most] : [1, 1];
}

/** @type {(range: number[]) => [number, number]} */
function padded([low, high]) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  const padding = PADDING * (high - low > 1e-9 * size ? high - low : Math.max(size, 1));
  return [low - padding, high + padding];
}

/** @type {(place: number, ends: number[]) => number} */
function shareOf(place, [low, high]) {
  return Math.min(Math.max((place - low) / (high - low), 0), 1);
}

/** @type {(low: number, high: number, most: number) => number[]} */
function roundValues(low, high, most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((step) => step * power >= rough) ?? 10);
  const values = Array.from({ length: most + 1 }, (_, index) => (Math.ceil(low / step) + index) * step);
  return values.filter((value) => value <= high);
}

/** @type {(range: number[], unit: string, most: number) => Axis} */
function linearAxis(range, unit, most) {
  const ends = padded(range);
  const ticks = roundValues(...ends, most);
  return { share: (value) => shareOf(value, ends), ticks: ticks.map((value) => [value, brief(value, unit)]), ends };
}

/**
 * Zero and less are at the low end, which has a tick if `hasZero`.
 * @type {(range: number[], unit: string, most: number, hasZero?: boolean) => Axis}
 */
function logAxis(range, unit, most, hasZero = false) {
  const [low, high] = padded(range.map(Math.log10));
  const decades = Array.from({ length: Math.ceil(high - low) + 1 }, (_, index) => Math.floor(low) + index);
  const sparse = decades.filter((decade) => decade % Math.ceil((high - low) / most) === 0);
  const steps = 3 * (high - low) <= most + 1 ? [1, 2, 5] : [1];
  const values =
    high - low < 0.9
      ? roundValues(10 ** low, 10 ** high, most)
      : sparse.flatMap((decade) => steps.map((step) => step * 10 ** decade));
  const ticks = [...(hasZero ? [0] : []), ...values.filter((value) => value >= 10 ** low && value <= 10 ** high)];
  const floor = hasZero ? low - 2 * PADDING * (high - low) : low;
  const places = [hasZero ? floor - PADDING * (high - low) : low, high];
  return {
    share: (value) => shareOf(value > 0 ? Math.log10(value) : floor, places),
    ticks: ticks.map((value) => [value, brief(value, unit)]),
    ends: [10 ** low, 10 ** high],
  };
}

/**
 * One axis for measured and predicted times.
 * @param {Series[]} series
 */
export function timeAxis(...series) {
  const lists = series.map((own) => own.values);
  return logAxis(extent(lists, 0), series[0].unit, 6);
}

/**
 * Errors on the scale of their ratios, so that twice and half are equally far from zero.
 * @type {(series: Series) => Axis}
 */
export function errorAxis(series) {
  const [least, most] = extent([series.values, [-0.01, 0.01]], -1);
  const ratios = logAxis([1 + least, 1 + most], "", 1);
  /** @type {number[]} */
  const marked = [];
  for (const ratio of ERROR_TICKS.filter((ratio) => ratio >= ratios.ends[0] && ratio <= ratios.ends[1])) {
    if (marked.every((other) => Math.abs(ratios.share(other) - ratios.share(ratio)) > 0.1)) marked.push(ratio);
  }
  /** @param {number} ratio */
  const label = (ratio) =>
    ratio > 10 || ratio < 0.1
      ? `×${brief(ratio)}`
      : `${ratio > 1 ? "+" : "−"}${Math.round(100 * Math.abs(ratio - 1))}%`;
  return {
    share: (error) => ratios.share(1 + error),
    ticks: marked.map((ratio) => [ratio - 1, ratio === 1 ? "0" : label(ratio)]),
    ends: [ratios.ends[0] - 1, ratios.ends[1] - 1],
  };
}

/**
 * Linear or logarithmic, as suits the values, with about `most` ticks.
 * @type {(series: Series, most: number) => Axis}
 */
export function quantityAxis(series, most) {
  if (series.scale === "words") {
    const named = Array.from({ length: series.distinct > Math.min(MOST_NAMED, most + 2) ? 0 : series.distinct });
    const ticks = named.map(
      (_, code) =>
        /** @type {[number, string]} */ ([code, shortened(series.textOf(code), Math.floor((9 * most) / named.length))]),
    );
    return { ...linearAxis([-0.4, series.distinct - 0.6], "", most), ticks };
  }
  const [all, positive] = [extent([series.values]), extent([series.values], 0)];
  const isWide = all[0] >= 0 && positive[1] >= WIDE * positive[0];
  return isWide ? logAxis(positive, series.unit, most, all[0] === 0) : linearAxis(all, series.unit, most);
}

/**
 * For the ranks within a group. A logarithmic one gives the fastest of many runs room.
 * @param {number} last
 */
export function rankAxis(last) {
  const axis = last > 2 * WIDE ? logAxis([1, last], "", 3) : linearAxis([0.7, last + 0.3], "", 4);
  return { ...axis, ticks: axis.ticks.filter(([rank]) => Number.isInteger(rank) && rank > 0) };
}
