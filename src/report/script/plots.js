// The plots of the section on residuals, for what the reader has chosen.

import { errorAxis, quantityAxis, timeAxis } from "./axis.js";
import { byId, html } from "./dom.js";
import { counted, percent } from "./format.js";
import { Frame, LARGE, SMALL } from "./frame.js";
import { Panel } from "./panel.js";

/** @import { Labelled } from "./labels.js" */
/** @import { Subject } from "./panel.js" */
/** @import { Runs } from "./runs.js" */
/** @import { Series } from "./series.js" */
/** @import { Navigation } from "./view.js" */

/** The guides beside the diagonal are this far off it. */
const GUIDE = 0.1;
/** The values of a label that get a plot of their own, worst first. */
const MOST_SPLIT = 12;
/** The median joins about this many bands of equal count, each of at least so many runs, from a sample of this size. */
const [BANDS, LEAST_IN_BAND, SAMPLED] = [8, 6, 20000];

/** @param {Subject} subject */
function medians({ x, y, runs }) {
  const stride = Math.ceil(runs.length / SAMPLED) | 1;
  const sample = runs.filter((run, at) => at % stride === 0 && !Number.isNaN(x.values[run] + y.values[run]));
  sample.sort((a, b) => x.values[a] - x.values[b]);
  const points = [];
  for (let start = 0, end = 0; start < sample.length; start = end) {
    end = start + Math.max(LEAST_IN_BAND, Math.ceil(sample.length / BANDS));
    while (end < sample.length && x.values[sample[end]] === x.values[sample[end - 1]]) end++;
    if (sample.length - end < LEAST_IN_BAND) end = sample.length;
    const errors = Float64Array.from(sample.subarray(start, end), (run) => y.values[run]).sort();
    points.push([x.values[sample[(start + end) >> 1]], errors[errors.length >> 1]]);
  }
  return points;
}

/**
 * @param {Frame} frame
 * @param {Subject} subject
 * @param {number[][]} [stated] The medians that the page's text is worded from, where it has those.
 */
function errorGuides(frame, subject, stated) {
  const zero = frame.line(
    [
      [-Infinity, 0],
      [Infinity, 0],
    ],
    "guide",
  );
  return subject.x.scale === "words" ? [zero] : [zero, frame.line(stated ?? medians(subject), "median")];
}

/**
 * @param {Frame} frame Its axes are the same.
 * @param {number} ratio Of predicted to measured.
 */
export function diagonal(frame, ratio) {
  const [low, high] = frame.x.ends;
  const ends = [Math.max(low, low / ratio), Math.min(high, high / ratio)];
  return frame.line(
    ends[0] < ends[1] ? ends.map((end) => [end, end * ratio]) : [],
    ratio === 1 ? "guide" : "guide pale",
  );
}

/**
 * @param {Panel} panel
 * @param {string} title
 * @param {string} below
 */
export function captioned(panel, title, below = "") {
  return html("div", {}, html("p", {}, html("b", {}, title), html("small", {}, below)), panel.element);
}

/** @type {(runs: Runs, navigation: Navigation, prediction: string, x: Series) => Panel[]} */
export function mainPanels(runs, navigation, prediction, x) {
  const [measured, predicted] = [runs.get("measured"), runs.get(`predicted.${prediction}`)];
  const [times, everyRun] = [timeAxis(measured, predicted), { runs: runs.all, bounds: [], prediction }];
  const square = new Frame(LARGE, times, times);
  const guides = [1, 1 + GUIDE, 1 - GUIDE].map((ratio) => diagonal(square, ratio));
  const errors = { ...everyRun, x, y: runs.get(`error.${prediction}`) };
  const frame = new Frame(LARGE, quantityAxis(x, 6), errorAxis(errors.y));
  const stated = prediction === runs.about.formula ? runs.about.medians[x.key] : undefined;
  const panels = [
    new Panel(runs, navigation, errors, frame, errorGuides(frame, errors, stated)),
    new Panel(runs, navigation, { ...everyRun, x: measured, y: predicted }, square, guides),
  ];
  const titles = [
    `Error against ${x.role === "internal" ? x.name.toLowerCase() : x.name}`,
    "Predicted against measured",
  ];
  byId("plots").replaceChildren(...panels.map((panel, index) => captioned(panel, titles[index])));
  return panels;
}

/**
 * The errors again for each value of a label, on shared axes; none with no label.
 * @type {(runs: Runs, navigation: Navigation, prediction: string, x: Series, labelled: Labelled | null) => Panel[]}
 */
export function splitPanels(runs, navigation, prediction, x, labelled) {
  byId("split").replaceChildren();
  if (!labelled) return [];
  const y = runs.get(`error.${prediction}`);
  const frame = new Frame(SMALL, quantityAxis(x, 3), errorAxis(y));
  const panels = labelled.worstFirst.slice(0, MOST_SPLIT).map((code) => {
    const own = runs.all.filter((run) => labelled.label.codes[run] === code);
    const subject = { x, y, runs: own, bounds: [labelled.boundOf(code)], prediction };
    const [panel, tally] = [
      new Panel(runs, navigation, subject, frame, errorGuides(frame, subject)),
      labelled.tallies[code],
    ];
    const error = tally.scored ? `, mean error ${percent(tally.meanError)}` : "";
    byId("split").append(captioned(panel, labelled.textOf(code), counted(Math.round(tally.runs), "run") + error));
    return panel;
  });
  const cut =
    labelled.label.distinct > MOST_SPLIT ? ` These are the worst ${MOST_SPLIT} of ${labelled.label.distinct}.` : "";
  byId("split").append(html("p", { class: "aside" }, `Across: ${x.name}. Up: ${y.name.toLowerCase()}.${cut}`));
  return panels;
}
