// Fills the page's timeline with the marked run, beside its rival.

import { byId, find } from "./dom.js";
import { figure, shortened } from "./format.js";

/** @import { Runs } from "./runs.js" */
/** @import { Navigation } from "./view.js" */

/** The groups and the plans that a list offers. Any other is chosen in the table of runs. */
const MOST_CHOICES = 300;

export class Timeline {
  form = find("#plans", HTMLFormElement);
  groups = find("[name=group]", HTMLSelectElement, this.form);
  plans = find("[name=run]", HTMLSelectElement, this.form);

  /**
   * @param {Runs} runs
   * @param {Navigation} navigation
   */
  constructor(runs, navigation) {
    this.runs = runs;
    this.opening = runs.withNumber(runs.about.opening[0]);
    this.hasRivals = runs.about.opening.length > 1;
    const starts = runs.series.get("start.0")?.values ?? [];
    const predicted = runs.get("predicted.card").values;
    /** Those that have a timeline, fastest first by the card. Of equals, the one that was measured faster is first. */
    this.known = runs.all.filter((run) => starts[run] >= 0).sort((a, b) => predicted[a] - predicted[b] || a - b);
    for (const list of [this.groups, this.plans]) {
      list.addEventListener("change", () => navigation.change({ run: list.value, beside: "", at: "time" }));
    }
  }

  /** @param {number} run */
  groupOf(run) {
    const groups = this.runs.get("group").values;
    return this.known.filter((other) => groups[other] === groups[run]);
  }

  /**
   * @param {number} marked
   * @param {number} beside
   */
  show(marked, beside) {
    const isKnown = this.known.includes(marked);
    byId("no-timeline").hidden = marked < 0 || isKnown;
    const run = isKnown ? marked : this.opening;
    if (!this.known.includes(run)) return;
    const group = this.groupOf(run);
    const rival = isKnown && this.known.includes(beside) ? beside : group.find((other) => other !== run);
    const pair = this.hasRivals && rival !== undefined ? [run, rival] : [run];
    const wholes = pair.map((own) => this.runs.get(`predicted.${this.runs.about.formula}`).values[own]);
    const heads = [...byId("timeline").querySelectorAll(".head > div")].slice(1);
    heads.forEach((head, plan) => {
      const texts = plan < pair.length ? this.heading(pair[plan], group) : ["No alternative", "", ""];
      for (const [at, part] of [...head.children].entries()) part.textContent = texts[at];
      this.fillLanes(plan, pair[plan], wholes[plan], Math.max(...wholes));
    });
    this.offer(run, group);
  }

  /**
   * @param {number} run
   * @param {Uint32Array} group
   */
  heading(run, group) {
    const { runs } = this;
    const notes = runs.text("note", run).split(", ");
    const roles = [
      ["The card's pick", "The runner-up"][group.indexOf(run)],
      notes.some((note) => note.startsWith("held-out")) && "The held-out pick",
      notes.includes("fastest") && "The fastest",
    ].filter(Boolean);
    const role = group.length > 1 ? roles.join(", ").replaceAll(", The", ", and the") || "Another plan" : "A run";
    return [role, runs.title(run), `${runs.measured(run)}, ${runs.predicted(run, runs.about.formula)}`];
  }

  /**
   * @param {number} plan
   * @param {number | undefined} run
   * @param {number} whole Its time by the formula.
   * @param {number} longest
   */
  fillLanes(plan, run, whole, longest) {
    /** @param {number} time */
    const share = (time) => `${Math.min((100 * time) / longest || 0, 100)}%`;
    for (const lane of byId("timeline").querySelectorAll(`[data-plan="${plan}"]`)) {
      let total = 0;
      for (const bar of lane.querySelectorAll("i")) {
        const [start, length] = ["start", "length"].map(
          (key) => this.runs.get(`${key}.${bar.dataset.bar}`).values[run ?? -1],
        );
        Object.assign(bar.style, { left: share((start / 1000) * whole), width: share(length) });
        total += length;
      }
      find("span", HTMLElement, lane).textContent = figure(total, this.runs.about.digits);
    }
  }

  /**
   * @param {number} run
   * @param {Uint32Array} group
   */
  offer(run, group) {
    const { runs } = this;
    /** @type {(list: HTMLSelectElement, choices: number[], chosen: number, text: (run: number) => string) => void} */
    const fill = (list, choices, chosen, text) => {
      const offered = [...new Set([...choices.slice(0, MOST_CHOICES), chosen])];
      const option = (/** @type {number} */ own) =>
        new Option(shortened(text(own), 90), String(runs.numberOf(own)), false, own === chosen);
      list.replaceChildren(...offered.map(option));
    };
    const groups = runs.get("group").values;
    const picks = new Map(Array.from(this.known.toReversed(), (own) => [groups[own], own]));
    fill(this.groups, [...picks.values()].reverse(), group[0], (own) => runs.keys(own));
    const name = (/** @type {number} */ own) => (this.hasRivals && runs.text("name", own)) || runs.title(own);
    fill(this.plans, [...(this.hasRivals ? group : this.known)], run, name);
  }
}
