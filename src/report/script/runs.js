// The runs that the page holds. In the script a run is its place among them; in an address it is its `run` number.

import { byId } from "./dom.js";
import { figure, signed } from "./format.js";
import { textIn, unpack, unpackSeries } from "./series.js";

/** @import { Series } from "./series.js" */

/**
 * What `embedded.rs` says beside the series.
 * @typedef {object} About
 * @property {number} count The runs of the report.
 * @property {number} held Those in the page, which are a sample if they are fewer.
 * @property {boolean} hasEveryColumn
 * @property {number | null} verdictError The mean error that the verdict gives.
 * @property {number} digits Those that times keep.
 * @property {string} unit
 * @property {Record<string, string>} predictions By key, the words that say whose a prediction is.
 * @property {string} main
 * @property {string} formula
 * @property {string | null} axis What the errors follow most.
 * @property {Record<string, number[][]>} medians Of the formula's errors, along each quantity that they follow.
 * @property {string[]} sharedKeys The columns that name a run's group.
 * @property {{group: number, name: string, outcome: string, isWrong: boolean}[]} order
 * @property {number[]} opening The runs of the first timeline.
 */

export class Runs {
  static async load() {
    const [first, ...rest] = byId("data").textContent.split("\n");
    const about = (await unpack(first)).header;
    return new Runs(about, await Promise.all(rest.map((packed) => unpackSeries(packed, about.held))));
  }

  /**
   * @param {About} about
   * @param {Series[]} series
   */
  constructor(about, series) {
    this.about = about;
    this.series = new Map(series.map((own) => [own.key, own]));
    this.all = new Uint32Array(about.held).map((_, run) => run);
    const kept = this.get("kept").values;
    const keptCount = this.all.reduce((sum, run) => sum + kept[run], 0);
    /** How many of the report's runs each stands for. */
    this.weights = new Float64Array(kept).map((isKept) =>
      isKept ? 1 : (about.count - keptCount) / (about.held - keptCount),
    );
    Object.assign(this.get("measured"), { name: "Measured", unit: about.unit });
    for (const prediction of Object.keys(about.predictions)) this.derive(prediction);
    for (const label of series.filter((own) => own.parts.length > 0)) {
      const example = new Uint32Array(label.distinct);
      for (const run of this.all) example[label.codes[run]] = run;
      label.textOf = (code) => this.keys(example[code], label.parts) || `${label.name} ${code + 1}`;
    }
  }

  /**
   * Names a prediction's errors, and adds their sizes and its times.
   * @param {string} prediction
   */
  derive(prediction) {
    const [error, measured] = [this.get(`error.${prediction}`), this.get("measured")];
    const whose = this.about.predictions[prediction];
    Object.assign(error, { name: `Error ${whose}`, scale: "error" });
    const errors = new Float64Array(error.values);
    const times = errors.map((own, run) => measured.values[run] * (1 + own));
    /** @type {Series[]} */
    const derived = [
      { ...error, key: `size.${prediction}`, name: `Size of the error ${whose}`, values: errors.map(Math.abs) },
      { ...measured, key: `predicted.${prediction}`, name: `Predicted ${whose}`, values: times },
    ];
    for (const own of derived) this.series.set(own.key, own);
  }

  /**
   * A series that every page has.
   * @param {string} key
   */
  get(key) {
    const found = this.series.get(key);
    if (!found) throw new Error(`The page has no series ${key}.`);
    return found;
  }

  /**
   * The series that the reader may choose, of some roles.
   * @param {Series["role"][]} roles
   */
  offered(...roles) {
    return [...this.series.values()].filter((own) => roles.includes(own.role));
  }

  /** @param {number} run */
  numberOf(run) {
    return this.get("run").values[run];
  }

  /**
   * -1 for a number that the page does not hold.
   * @param {number | undefined} number
   */
  withNumber(number) {
    return Array.prototype.indexOf.call(this.get("run").values, number);
  }

  /**
   * `name=value` for each of some columns that a run has.
   * @param {number} run
   * @param {string[]} keys
   */
  keys(run, keys = this.about.sharedKeys) {
    const columns = keys.map((key) => this.series.get(key)).filter((column) => textIn(column, run));
    return columns.map((column) => `${column?.name}=${textIn(column, run)}`).join(" ");
  }

  /**
   * @param {string} key
   * @param {number} run
   */
  text(key, run) {
    return textIn(this.series.get(key), run);
  }

  /** @param {number} run */
  place(run) {
    const line = this.get("line").values[run];
    return line ? `${this.text("file", run)} ${line - 1}` : this.text("file", run);
  }

  /** @param {number} run */
  title(run) {
    const [name, group] = [this.text("name", run), this.keys(run)];
    return name && group ? `${name} (${group})` : name || group || this.place(run);
  }

  /**
   * @param {string} key
   * @param {number} run
   */
  time(key, run) {
    return figure(this.get(key).values[run], this.about.digits);
  }

  /** @param {number} run */
  measured(run) {
    return `measured ${this.time("measured", run)} ${this.about.unit}`.trim();
  }

  /**
   * Empty for a run that lacks that prediction.
   * @param {number} run
   * @param {string} prediction
   */
  predicted(run, prediction) {
    const [time, error] = [this.time(`predicted.${prediction}`, run), this.get(`error.${prediction}`).values[run]];
    return time && `predicted ${this.about.predictions[prediction]} ${time} (${signed(error)})`;
  }

  /**
   * All that a tip says of a run.
   * @param {number} run
   */
  describe(run) {
    const predictions = Object.keys(this.about.predictions).map((prediction) => this.predicted(run, prediction));
    return [...new Set([this.title(run), this.measured(run), ...predictions, this.place(run)])]
      .filter(Boolean)
      .join("\n");
  }
}
