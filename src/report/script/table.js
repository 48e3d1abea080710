// The table of the selected runs. It writes only the first rows, so that it is quick with any number.

import { sortedBy, tableColumns, worstFirst } from "./columns.js";
import { around, byId, find, html, isRepeated } from "./dom.js";
import { counted } from "./format.js";
import { markSorted, nextDirection } from "./sorting.js";

/** @import { Runs } from "./runs.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Navigation } from "./view.js" */

/** The rows that it starts with, that each press of its button adds, and that are printed. */
const [FIRST_ROWS, MORE_ROWS, PRINTED_ROWS] = [50, 200, 600];
/** @type {Record<string, number>} */
const MOVES = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: -Infinity, End: Infinity };

export class RunTable {
  table = find("#runs table", HTMLTableElement);
  headings = [...this.table.rows[0].cells];
  /** All the runs in order, for one prediction and one view's `sort`: a column's number from 1, negative for descending. */
  order = { prediction: "", sort: NaN, runs: new Uint32Array() };
  /** @type {Selection | undefined} */
  selection = undefined;
  listed = new Uint32Array();
  shown = FIRST_ROWS;
  marked = -1;

  /**
   * @param {Runs} runs
   * @param {Navigation} navigation
   */
  constructor(runs, navigation) {
    this.runs = runs;
    this.navigation = navigation;
    this.table.addEventListener("click", (event) => {
      const [heading, row] = [around(event, "th"), around(event, "tbody tr")];
      if (heading instanceof HTMLTableCellElement) {
        navigation.change({ sort: String(nextDirection(heading) * (heading.cellIndex + 1) || "") });
      } else if (row instanceof HTMLTableRowElement && !isRepeated(event)) {
        this.mark(row.sectionRowIndex);
      }
    });
    this.table.tBodies[0].addEventListener("keydown", (event) => this.press(event));
    byId("worst-first").addEventListener("click", () => navigation.change({ sort: "" }));
    byId("more-runs").addEventListener("click", () => this.draw(this.shown + MORE_ROWS));
    addEventListener("beforeprint", () => this.draw(Math.max(this.shown, PRINTED_ROWS)));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const row = around(event, "tr");
    if (!(row instanceof HTMLTableRowElement) || !(event.key === "Enter" || event.key in MOVES)) return;
    event.preventDefault();
    this.mark(Math.max(0, Math.min(row.sectionRowIndex + (MOVES[event.key] ?? 0), this.shown, this.listed.length - 1)));
    if (event.key !== "Enter") return;
    this.navigation.follow({ at: "plots" });
    find('#selection a[href="#runs"]', HTMLElement).focus({ preventScroll: true });
  }

  /** @param {number} place Among the listed runs. */
  mark(place) {
    if (place >= this.shown) this.draw(this.shown + MORE_ROWS);
    this.navigation.change({ run: String(this.runs.numberOf(this.listed[place])), beside: "" }, "row");
    this.focus();
  }

  focus() {
    const row = this.table.querySelector("[aria-current]");
    if (row instanceof HTMLElement) row.focus();
  }

  /**
   * @param {Selection} selection
   * @param {string} prediction
   * @param {number} sort
   * @param {number} marked
   */
  show(selection, prediction, sort, marked) {
    const isSameOrder = this.order.prediction === prediction && this.order.sort === sort;
    if (!isSameOrder) {
      const column = tableColumns(this.runs, prediction)[Math.abs(sort) - 1];
      const runs = column ? sortedBy(this.runs, column, Math.sign(sort)) : worstFirst(this.runs, prediction);
      this.order = { prediction, sort, runs };
    }
    this.marked = marked;
    if (isSameOrder && selection === this.selection) return this.highlight();
    this.selection = selection;
    this.listed = selection ? this.order.runs.filter((run) => selection[run]) : this.order.runs;
    this.draw(FIRST_ROWS);
    this.table.parentElement?.scrollTo(0, 0);
  }

  /** @param {number} shown */
  draw(shown) {
    const [{ runs, listed }, { prediction, sort }] = [this, this.order];
    const columns = tableColumns(runs, prediction);
    /** @param {number} run */
    const cells = (run) => columns.map(({ text, values }) => html("td", values ? { class: "number" } : {}, text(run)));
    const rows = Array.from(listed.subarray(0, shown), (run) =>
      html("tr", { id: `run-${runs.numberOf(run)}` }, ...cells(run)),
    );
    this.shown = shown;
    this.table.tBodies[0].replaceChildren(...rows);
    // The error's column is the last of the numbers, and a narrow screen labels its cells from the style.
    const [place, { name }] = [columns.findLastIndex((column) => column.values), runs.get(`error.${prediction}`)];
    find("button", HTMLElement, this.headings[place]).textContent = name;
    this.table.style.setProperty(`--h${place + 1}`, JSON.stringify(name));
    markSorted(this.headings, Math.abs(sort) - 1, Math.sign(sort));
    const which = counted(listed.length, `${this.selection ? "selected " : ""}run`);
    byId("listed").textContent =
      `${listed.length > shown ? `The first ${shown} of ` : ""}${which}${sort ? "" : ", worst first"}.`;
    byId("more-runs").hidden = listed.length <= shown;
    byId("worst-first").hidden = !sort;
    this.highlight();
  }

  /** The table is one stop for the Tab key: the marked run's row, or else the first. */
  highlight() {
    const rows = [...this.table.tBodies[0].rows];
    const current = rows[this.listed.indexOf(this.marked)];
    for (const row of rows) {
      row.tabIndex = row === (current ?? rows[0]) ? 0 : -1;
      row.ariaCurrent = row === current ? "true" : null;
    }
  }
}
