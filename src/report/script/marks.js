// Draws runs as points, or where they are many as bins. Marks that look alike are one path, which keeps drawing quick.

import { svg } from "./dom.js";
import { GREY, outlineOf } from "./labels.js";

/** @import { Selection } from "./selection.js" */

/** The side of a bin, in a plot's own pixels. */
export const BIN = 7;
/** No plot is this many bins wide or high. */
const GRID = 128;

/** Where each of a plot's runs is. A `place` below is an index into these. */
/** @typedef {{runs: Uint32Array, xs: Int16Array, ys: Int16Array}} Placed */

/**
 * @param {Map<string, string>} paths By their classes.
 * @param {string} classes
 * @param {string} outline
 */
function extend(paths, classes, outline) {
  paths.set(classes, (paths.get(classes) ?? "") + outline);
}

/**
 * A bin is darker where it has more runs, and has a colour where most of them have that one.
 * @type {(placed: Placed, places: number[], styles: Uint8Array | null, paths: Map<string, string>) => void}
 */
function addBins({ runs, xs, ys }, places, styles, paths) {
  const [counts, byStyle] = [new Uint32Array(GRID * GRID), new Uint32Array(GRID * GRID * (GREY + 1))];
  /** @type {number[]} */
  const used = [];
  let fullest = 2;
  for (const place of places) {
    const bin = Math.floor(xs[place] / BIN) * GRID + Math.floor(ys[place] / BIN);
    if (counts[bin]++ === 0) used.push(bin);
    if (styles) byStyle[bin * (GREY + 1) + styles[runs[place]]]++;
    fullest = Math.max(fullest, counts[bin]);
  }
  for (const bin of used) {
    let style = 0;
    while (style < GREY && 2 * byStyle[bin * (GREY + 1) + style] <= counts[bin]) style++;
    const shade = Math.round((3 * Math.log(counts[bin])) / Math.log(fullest));
    const outline = `M${Math.floor(bin / GRID) * BIN} ${(bin % GRID) * BIN}h${BIN}v${BIN}h-${BIN}z`;
    extend(paths, styles ? `bins style-${style} shade-${shade}` : "bins dimmed", outline);
  }
}

/** @type {(placed: Placed, places: number[], styles: Uint8Array | null, paths: Map<string, string>) => void} */
function addPoints({ runs, xs, ys }, places, styles, paths) {
  for (const place of places) {
    const style = styles ? styles[runs[place]] : GREY;
    extend(paths, styles ? `points style-${style}` : "points dimmed", `M${xs[place]} ${ys[place]}${outlineOf(style)}`);
  }
}

/**
 * The runs that are not selected are dimmed, and lie under the rest.
 * @param {Placed} placed
 * @param {Selection} selection
 * @param {Uint8Array} styles By run.
 * @param {number} mostPoints
 */
export function drawMarks(placed, selection, styles, mostPoints) {
  /** @type {number[][]} */
  const [others, grey, coloured] = [[], [], []];
  placed.runs.forEach((run, place) => {
    (selection && !selection[run] ? others : styles[run] === GREY ? grey : coloured).push(place);
  });
  /** @type {Map<string, string>} */
  const paths = new Map();
  (placed.runs.length > mostPoints ? addBins : addPoints)(placed, others, null, paths);
  if (coloured.length > mostPoints) {
    addBins(placed, grey.concat(coloured), styles, paths);
  } else {
    (grey.length + coloured.length > mostPoints ? addBins : addPoints)(placed, grey, styles, paths);
    addPoints(placed, coloured, styles, paths);
  }
  return [...paths].map(([classes, d]) => svg("path", { class: classes, d }));
}
