// Joins the controls, the plots and the tables: each shows the one view, and each may change it.

import { breakdownTable } from "./breakdown.js";
import { Controls } from "./controls.js";
import { around, byId, find, isRepeated } from "./dom.js";
import { percent } from "./format.js";
import { Labelled } from "./labels.js";
import { orderPlots, termBars } from "./order.js";
import { mainPanels, splitPanels } from "./plots.js";
import { Runs } from "./runs.js";
import { Search } from "./search.js";
import { select, summary } from "./selection.js";
import { RunTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { changesIn, Navigation, NO_SELECTION } from "./view.js";

/** @import { View } from "./view.js" */

/** Gives a function that keeps what it last made, until the things that it was made from change. */
function remembering() {
  /** @type {Map<string, {from: string, made: unknown}>} */
  const kept = new Map();
  /** @type {<T>(name: string, from: unknown[], make: () => T) => T} */
  return (name, from, make) => {
    if (kept.get(name)?.from !== JSON.stringify(from)) kept.set(name, { from: JSON.stringify(from), made: make() });
    return /** @type {ReturnType<typeof make>} */ (kept.get(name)?.made);
  };
}

/**
 * A run's median over several fits is a little more exact than one fit's prediction, which is what a user gets.
 * @param {Runs} runs
 * @param {string} prediction
 * @param {string} said
 */
function againstVerdict({ about }, prediction, said) {
  if (prediction !== "held_out") return "It was fitted to these runs, so expect larger errors on new ones.";
  const error = percent(about.verdictError ?? NaN);
  if (said.includes(`error ${error}`)) return "";
  return `That is of each run's median over the splits. Quote the verdict's ${error}, which scores each split alone.`;
}

/** @param {Runs} runs */
function sayWhatIsOmitted({ about }) {
  const sample = `The page holds ${about.held} of the runs, the worst and an even sample, so counts are estimates. `;
  const columns = "To stay small, the page leaves out some columns or names; residuals.csv has them.";
  byId("omitted").textContent = (about.held < about.count ? sample : "") + (about.hasEveryColumn ? "" : columns);
}

/**
 * @param {Navigation} navigation
 * @param {RunTable} table
 */
function followLinks(navigation, table) {
  document.addEventListener("click", (event) => {
    const address = around(event, 'a[href^="#"]')?.getAttribute("href");
    const bar = around(event, "[data-selects]")?.getAttribute("data-selects");
    if (address && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      if (isRepeated(event)) return;
      navigation.follow(changesIn(address));
      if (navigation.view.at === "runs") table.focus();
    }
    if (bar && !isRepeated(event)) navigation.change({ ...changesIn(bar), at: "time" });
    if (around(event, "[data-clears]")) navigation.change(NO_SELECTION);
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && navigation.change(NO_SELECTION));
}

/** @param {Runs} runs */
function explore(runs) {
  const navigation = new Navigation(render);
  const [search, controls, table] = [new Search(runs), new Controls(runs, navigation), new RunTable(runs, navigation)];
  const [breakdown, followers] = [breakdownTable(runs, navigation), [orderPlots(runs, navigation), termBars(runs)]];
  const timeline = document.getElementById("timeline") && new Timeline(runs, navigation);
  const remembered = remembering();

  /** @param {View} view */
  function render(view) {
    const { prediction, x, label, ranged, splits } = controls.show(view);
    const [marked, beside] = [view.run, view.beside].map((number) => (number ? runs.withNumber(Number(number)) : -1));
    const asked = [view.search, view.from, view.to, (view.from || view.to) && ranged.key, view.within, view.runs];
    const selection = remembered("selection", asked, () => select(runs, search, view, ranged));
    const labelled = remembered("labelled", [label.key, prediction], () => new Labelled(runs, label, prediction));
    const main = remembered("main", [prediction, x.key], () => mainPanels(runs, navigation, prediction, x));
    const split = remembered("split", [prediction, x.key, splits && label.key], () =>
      splitPanels(runs, navigation, prediction, x, splits ? labelled : null),
    );
    for (const panel of [...main, ...split]) panel.show(selection, labelled.styles, marked);
    for (const follower of followers) follower(selection, marked);
    byId("legend").replaceChildren(...labelled.legend());
    breakdown(labelled, selection, prediction);
    table.show(selection, prediction, Number(view.sort) || 0, marked);
    remembered("timeline", [marked, beside], () => timeline?.show(marked, beside));

    const said = summary(runs, selection ? runs.all.filter((run) => selection[run]) : runs.all, prediction);
    byId("selected").textContent = said;
    byId("against-verdict").textContent = selection ? "" : againstVerdict(runs, prediction, said);
    byId("selection").hidden = !selection && marked < 0;
    find("#selection b", HTMLElement).textContent = selection ? said : "";
    find("#selection span", HTMLElement).textContent = marked < 0 ? "" : runs.describe(marked).replaceAll("\n", " · ");
  }

  find('#selection a[href="#time"]', HTMLElement).hidden = !timeline;
  sayWhatIsOmitted(runs);
  followLinks(navigation, table);
  document.documentElement.classList.add("explorable");
  navigation.start();
}

Runs.load().then(explore);
