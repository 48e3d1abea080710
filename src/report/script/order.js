// The plots that keep their subject and only follow the selection: each group's order, and the time by term.

import { rankAxis } from "./axis.js";
import { byId } from "./dom.js";
import { Frame, SMALL } from "./frame.js";
import { GREY, legendKey } from "./labels.js";
import { Panel } from "./panel.js";
import { captioned, diagonal } from "./plots.js";
import { changesIn } from "./view.js";

/** @import { Runs } from "./runs.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Navigation } from "./view.js" */
/** @typedef {(selection: Selection, marked: number) => void} Follower */

/** By the series `pick`: any other run, a right pick and a wrong one. */
const PICK_STYLES = [GREY, 0, 5];

/** @type {(runs: Runs, navigation: Navigation) => Follower} */
export function orderPlots(runs, navigation) {
  const [groups, picks] = [runs.get("group").values, runs.get("pick").values];
  const x = { ...runs.get("rank.measured"), name: "Measured rank" };
  const y = { ...runs.get("rank.predicted"), name: "Predicted rank" };
  const styles = new Uint8Array(picks).map((pick) => PICK_STYLES[pick]);
  const ranked = runs.all.filter((run) => x.values[run] > 0);
  const panels = runs.about.order.map(({ group, name, outcome, isWrong }) => {
    const own = ranked.filter((run) => groups[run] === group);
    const axis = rankAxis(own.reduce((last, run) => Math.max(last, x.values[run], y.values[run]), 2));
    const frame = new Frame(SMALL, axis, axis);
    const subject = {
      x,
      y,
      runs: own,
      bounds: [{ key: "group", low: group, high: group }],
      prediction: runs.about.main,
    };
    const panel = new Panel(runs, navigation, subject, frame, [diagonal(frame, 1)]);
    byId("order")
      .appendChild(captioned(panel, outcome, name))
      .classList.toggle("wrong", isWrong);
    return panel;
  });
  const keys = ["other run", "right pick", "wrong pick"].map((name, pick) => legendKey(name, PICK_STYLES[pick]));
  document.getElementById("order-legend")?.append("Across: measured rank. Up: predicted rank. 1 is fastest.", ...keys);
  return (selection, marked) => {
    for (const panel of panels) panel.show(selection, styles, marked);
  };
}

/**
 * A bar is dimmed unless it has a selected run. It stands for one run, or for a range of measured times.
 * @type {(runs: Runs) => Follower}
 */
export function termBars(runs) {
  const bars = [...document.querySelectorAll("[data-selects]")].map((element) => {
    const { run, within } = changesIn(element.getAttribute("data-selects") ?? "");
    return { element, run: run ? runs.withNumber(Number(run)) : -1, range: within?.[0] };
  });
  const measured = runs.get("measured").values;
  return (selection) => {
    const times = new Float64Array(selection ? measured : []).filter((_, run) => selection?.[run]).sort();
    // The bars are in order of time.
    let next = 0;
    for (const { element, run, range } of bars) {
      while (range && times[next] < range.low) next++;
      const isSelected = !selection || (range ? times[next] <= range.high : selection[run]);
      element.classList.toggle("dimmed", !isSelected);
    }
  };
}
