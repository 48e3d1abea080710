// The lists and fields above the plots, and what they make of a view.

import { find } from "./dom.js";
import { shortened } from "./format.js";
import { labelsOf } from "./labels.js";

/** @import { Runs } from "./runs.js" */
/** @import { Series } from "./series.js" */
/** @import { Navigation, View } from "./view.js" */

/** In an address, these stand for a series of whichever prediction is chosen. */
const OF_PREDICTION = ["size", "error", "predicted"];

/** @param {string} name */
function list(name) {
  return find(`#residuals [name=${name}]`, HTMLSelectElement);
}

/**
 * @param {string} label
 * @param {Series[]} series
 */
function optionsOf(label, series) {
  const group = Object.assign(document.createElement("optgroup"), { label });
  group.append(...series.map((own) => new Option(shortened(own.name, 60), own.key)));
  return series.length > 0 ? [group] : [];
}

export class Controls {
  /**
   * @param {Runs} runs
   * @param {Navigation} navigation
   */
  constructor(runs, navigation) {
    this.runs = runs;
    this.labels = labelsOf(runs);
    const varied = runs.offered("label", "column", "term").filter((own) => own.distinct > 1);
    /** @param {Series[]} series */
    const quantities = (series) => [
      new Option("The prediction", "predicted"),
      new Option("The measured time", "measured"),
      ...optionsOf(
        "Columns",
        series.filter((own) => own.role !== "term"),
      ),
      ...optionsOf(
        "Terms",
        series.filter((own) => own.role === "term"),
      ),
    ];
    list("x").append(...quantities(varied));
    list("by").append(...this.labels.map((own) => new Option(shortened(own.name, 60), own.key)));
    list("range").append(new Option("The error's size, in %", "size"), new Option("The error, in %", "error"));
    list("range").append(...quantities(varied.filter((own) => own.scale === "number")));

    for (const form of document.querySelectorAll("#residuals form")) {
      form.addEventListener("submit", (event) => event.preventDefault());
      form.addEventListener("input", ({ target }) => {
        if (target instanceof HTMLSelectElement) navigation.change({ [target.name]: target.value, at: "residuals" });
        if (!(target instanceof HTMLInputElement)) return;
        // What is typed takes the place of what was clicked.
        const changes = { [target.name]: target.value, within: [], runs: "", run: "", beside: "", at: "residuals" };
        navigation.change(changes, target.name);
      });
    }
  }

  /**
   * Sets the controls to a view, and gives what they then stand for. A choice that the page lacks gives the default.
   * @param {View} view
   */
  show(view) {
    const { runs } = this;
    /** @type {(name: "prediction" | "x" | "by" | "show" | "range", usual?: string | null) => string} */
    const chosen = (name, usual) => {
      const offered = [...list(name).options].map((option) => option.value);
      list(name).value = [view[name], usual].find((value) => value && offered.includes(value)) ?? offered[0];
      return list(name).value;
    };
    for (const name of /** @type {const} */ (["search", "from", "to"])) {
      const field = find(`#residuals [name=${name}]`, HTMLInputElement);
      if (field.value !== view[name]) field.value = view[name];
    }
    const prediction = chosen("prediction", runs.about.main);
    /** @param {string} key */
    const series = (key) => runs.get(OF_PREDICTION.includes(key) ? `${key}.${prediction}` : key);
    return {
      prediction,
      x: series(chosen("x", runs.about.axis)),
      label: series(chosen("by", this.labels.find((own) => own.distinct > 1)?.key)),
      ranged: series(chosen("range")),
      splits: chosen("show") === "split",
    };
  }
}
