// A scatter plot whose runs can be named, clicked and dragged over.

import { isRepeated, svg } from "./dom.js";
import { titleOfSeries } from "./frame.js";
import { BIN, drawMarks } from "./marks.js";
import { summary } from "./selection.js";
import { showTip } from "./tooltip.js";
import { NO_SELECTION } from "./view.js";

/** @import { Frame } from "./frame.js" */
/** @import { Runs } from "./runs.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Series } from "./series.js" */
/** @import { Bound, Navigation } from "./view.js" */

/**
 * @typedef {object} Subject
 * @property {Series} x
 * @property {Series} y
 * @property {Uint32Array} runs
 * @property {Bound[]} bounds What sets those runs apart from the rest.
 * @property {string} prediction Whose error a bin's tip gives.
 */

/** A click takes every point within this many of a plot's own pixels, and a longer move is a drag. */
const REACH = 6;

export class Panel {
  /**
   * @param {Runs} all
   * @param {Navigation} navigation
   * @param {Subject} subject
   * @param {Frame} frame
   * @param {Element[]} guides
   */
  constructor(all, navigation, subject, frame, guides) {
    this.all = all;
    this.navigation = navigation;
    this.subject = subject;
    this.frame = frame;
    const { x, y } = subject;
    const runs = subject.runs.filter((run) => !Number.isNaN(x.values[run] + y.values[run]));
    const xs = new Int16Array(runs.length).map((_, place) => frame.across(x.values[runs[place]]));
    const ys = new Int16Array(runs.length).map((_, place) => frame.down(y.values[runs[place]]));
    this.placed = { runs, xs, ys };
    this.marks = svg("g");
    this.box = svg("rect", { class: "box" });
    this.ring = svg("circle", { class: "ring" });
    const label = `${titleOfSeries(y)} against ${titleOfSeries(x)}`;
    const attributes = { viewBox: `0 0 ${frame.size.width} ${frame.size.height}`, role: "img", "aria-label": label };
    this.element = svg("svg", attributes, ...frame.draw(x, y), this.marks, ...guides, this.box, this.ring);
    this.listen();
  }

  /**
   * @param {Selection} selection
   * @param {Uint8Array} styles
   * @param {number} marked The run to ring, or -1.
   */
  show(selection, styles, marked) {
    const { runs, xs, ys } = this.placed;
    this.marks.replaceChildren(...drawMarks(this.placed, selection, styles, this.frame.size.mostPoints));
    const place = runs.indexOf(marked);
    const ring = { cx: xs[place] ?? 0, cy: ys[place] ?? 0, r: place < 0 ? 0 : 9 };
    for (const [name, value] of Object.entries(ring)) this.ring.setAttribute(name, String(value));
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const box = this.element.getBoundingClientRect();
    const scale = this.frame.size.width / box.width;
    return [(event.clientX - box.left) * scale, (event.clientY - box.top) * scale];
  }

  /**
   * The runs between two corners.
   * @param {number[]} from
   * @param {number[]} to
   */
  between(from, to) {
    const [left, right] = [Math.min(from[0], to[0]), Math.max(from[0], to[0])];
    const [top, bottom] = [Math.min(from[1], to[1]), Math.max(from[1], to[1])];
    const { runs, xs, ys } = this.placed;
    return runs.filter((_, at) => xs[at] >= left && xs[at] <= right && ys[at] >= top && ys[at] <= bottom);
  }

  /**
   * The runs of the bin under the pointer, or else the points near it.
   * @param {MouseEvent} event
   */
  under(event) {
    const point = this.pointOf(event);
    /** @type {(from: number[], by: number) => number[]} */
    const moved = (from, by) => from.map((own) => own + by);
    const corner = point.map((own) => Math.floor(own / BIN) * BIN);
    const isBinned = this.placed.runs.length > this.frame.size.mostPoints;
    const inBin = isBinned ? this.between(corner, moved(corner, BIN - 1)) : new Uint32Array();
    return inBin.length > 0 ? inBin : this.between(moved(point, -REACH), moved(point, REACH));
  }

  /**
   * Selects some runs by the ranges of their values, which mean the same in every plot and in a link.
   * @param {Uint32Array} runs
   * @param {boolean} narrows
   */
  choose(runs, narrows) {
    if (runs.length === 0) return;
    const ranges = [this.subject.x, this.subject.y].map(({ key, values }) => ({
      key,
      low: runs.reduce((least, run) => Math.min(least, values[run]), Infinity),
      high: runs.reduce((most, run) => Math.max(most, values[run]), -Infinity),
    }));
    const kept = narrows ? this.navigation.view : NO_SELECTION;
    const run = runs.length === 1 ? String(this.all.numberOf(runs[0])) : "";
    const within = [...kept.within, ...this.subject.bounds, ...ranges];
    this.navigation.change({ ...kept, within, run, beside: "", at: this.element.closest("section")?.id });
  }

  /** @param {MouseEvent} event */
  describe(event) {
    const runs = this.under(event);
    if (runs.length === 1) showTip(event, this.all.describe(runs[0]));
    if (runs.length <= 1) return;
    const names = [...runs.subarray(0, runs.length > 4 ? 0 : 4)].map((run) => this.all.title(run));
    showTip(event, [summary(this.all, runs, this.subject.prediction), ...names].join("\n"));
  }

  listen() {
    /** @type {number[] | null} */
    let start = null;
    let isDrag = false;
    /** @type {(from: number[], to: number[]) => void} */
    const drawBox = ([x, y], to) => {
      const box = {
        x: Math.min(x, to[0]),
        y: Math.min(y, to[1]),
        width: Math.abs(x - to[0]),
        height: Math.abs(y - to[1]),
      };
      for (const [name, value] of Object.entries(box)) this.box.setAttribute(name, String(value));
    };
    const stop = () => {
      drawBox([0, 0], [0, 0]);
      start = null;
    };
    this.element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      [start, isDrag] = [this.pointOf(event), false];
      this.element.setPointerCapture(event.pointerId);
    });
    this.element.addEventListener("pointermove", (event) => {
      const point = this.pointOf(event);
      if (!start) return this.describe(event);
      isDrag ||= Math.hypot(point[0] - start[0], point[1] - start[1]) > REACH;
      if (isDrag) drawBox(start, point);
    });
    this.element.addEventListener("pointerup", (event) => {
      if (start && isDrag) this.choose(this.between(start, this.pointOf(event)), event.shiftKey);
      stop();
    });
    this.element.addEventListener("pointercancel", stop);
    this.element.addEventListener("click", (event) => {
      if (!isDrag && !isRepeated(event)) this.choose(this.under(event), event.shiftKey);
    });
  }
}
