// The table of the count and the error for each value of the chosen label.

import { around, byId, find, html, isRepeated } from "./dom.js";
import { counted, percent, signed } from "./format.js";
import { inWordOrder, markSorted, nextDirection } from "./sorting.js";
import { NO_SELECTION } from "./view.js";

/** @import { Labelled } from "./labels.js" */
/** @import { Runs } from "./runs.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Navigation } from "./view.js" */

/** The rows that it starts with, and that each press of its button adds. */
const [FIRST_VALUES, MORE_VALUES] = [8, 50];

/** @type {(runs: Runs, navigation: Navigation) => (labelled: Labelled, selection: Selection, prediction: string) => void} */
export function breakdownTable(runs, navigation) {
  const table = find("#breakdown table", HTMLTableElement);
  const headings = [...table.rows[0].cells];
  let [shown, column, direction] = [FIRST_VALUES, 0, 0];
  /** @type {Labelled} */
  let labelled;
  let selected = new Float64Array();

  /** @param {number} code */
  const numbers = (code) => {
    const { runs, meanError, bias, least } = labelled.tallies[code];
    return [0, runs, meanError, bias, least, selected[code]];
  };
  const sorted = () => {
    if (!direction) return labelled.worstFirst;
    const keys = labelled.tallies.map((_, code) => (column ? numbers(code)[column] || 0 : labelled.textOf(code)));
    /** @type {(a: string | number, b: string | number) => number} */
    const compare = (a, b) => (column ? Number(a) - Number(b) : inWordOrder(String(a), String(b)));
    return labelled.worstFirst.toSorted((a, b) => direction * compare(keys[a], keys[b]));
  };
  /** @param {number} code */
  const row = (code) => {
    const tally = labelled.tallies[code];
    const count = selected.length > 0 ? Math.round(selected[code]) : "";
    const cells = [Math.round(tally.runs), percent(tally.meanError), signed(tally.bias), tally.range, count];
    const name = html("td", {}, html("button", { type: "button", class: "link" }, labelled.textOf(code)));
    const attributes = { "data-code": code, class: count === 0 ? "quiet" : "" };
    return html("tr", attributes, name, ...cells.map((cell) => html("td", { class: "number" }, String(cell))));
  };
  const draw = () => {
    const { distinct } = labelled.label;
    const focused = [...table.tBodies[0].rows].findIndex((own) => own.contains(document.activeElement));
    markSorted(headings, column, direction);
    table.tBodies[0].replaceChildren(...sorted().slice(0, shown).map(row));
    table.tBodies[0].rows[focused]?.querySelector("button")?.focus({ preventScroll: true });
    const which = `${distinct > shown ? `${shown} of ` : ""}${counted(distinct, "value")}`;
    byId("breakdown-cut").textContent = `${which}${direction ? "" : ", worst first"}. Click one to select its runs.`;
    byId("more-values").hidden = distinct <= shown;
  };

  table.addEventListener("click", (event) => {
    const [heading, code] = [around(event, "th"), around(event, "tr")?.getAttribute("data-code")];
    if (heading instanceof HTMLTableCellElement) {
      [column, direction] = [heading.cellIndex, nextDirection(heading)];
      draw();
    } else if (code && !isRepeated(event)) {
      const kept = event.shiftKey ? navigation.view : NO_SELECTION;
      navigation.change({ ...kept, within: [...kept.within, labelled.boundOf(Number(code))], at: "residuals" });
    }
  });
  byId("more-values").addEventListener("click", () => {
    shown += MORE_VALUES;
    draw();
  });
  return (now, selection, prediction) => {
    labelled = now;
    selected = new Float64Array(selection ? now.label.distinct : 0);
    selection?.forEach((isSelected, run) => {
      selected[now.label.codes[run]] += isSelected * runs.weights[run];
    });
    byId("breakdown-title").textContent = `Error ${runs.about.predictions[prediction]}, by ${now.label.name}`;
    draw();
  };
}
