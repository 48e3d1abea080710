// What the reader has chosen and selected. It is all in the page's address, so it survives Back and can be linked to.

/** @typedef {{key: string, low: number, high: number}} Bound The runs whose value in a series is in a range. */

/** How the runs are shown. A link leaves these as they are, unless it gives them. */
const SETTINGS = { prediction: "", x: "", by: "", show: "", sort: "", range: "" };

export const NO_SELECTION = {
  search: "",
  from: "",
  to: "",
  /** @type {Bound[]} */
  within: [],
  /** Numbers of runs, with commas. */
  runs: "",
  /** The run that is marked, and the one beside it in the timeline. */
  run: "",
  beside: "",
};

/** `at` is the id of the part of the page that the address opens at. */
const FIRST_VIEW = { ...SETTINGS, ...NO_SELECTION, at: "" };

/** @typedef {typeof FIRST_VIEW} View */

/**
 * What an address changes in a view. One that only names a part of the page changes nothing else.
 * @param {string} hash
 * @returns {Partial<View>}
 */
export function changesIn(hash) {
  const [text, row] = [hash.slice(1), hash.match(/^#run-(\d+)$/)?.[1]];
  if (row) return { ...NO_SELECTION, runs: row, run: row, at: "runs" };
  if (!text.includes("=")) return { at: text };
  const given = new URLSearchParams(text);
  const within = given.getAll("within").map((bound) => {
    const [low, high, ...key] = bound.split(",");
    return { key: key.join(","), low: Number(low), high: Number(high) };
  });
  return { ...NO_SELECTION, ...Object.fromEntries([...given].filter(([name]) => name in FIRST_VIEW)), within };
}

/** @param {View} view */
function addressOf({ within, ...rest }) {
  const given = new URLSearchParams(Object.entries(rest).filter(([, value]) => value));
  for (const { key, low, high } of within) given.append("within", `${low},${high},${key}`);
  return `#${given}`;
}

export class Navigation {
  /** @param {(view: View) => void} render */
  constructor(render) {
    this.render = render;
    this.view = { ...FIRST_VIEW, ...changesIn(location.hash) };
    /** The kind of the last change, if one more of that kind should take its place in the history. */
    this.step = "";
    addEventListener("popstate", (event) => {
      [this.view, this.step] = [{ ...FIRST_VIEW, ...changesIn(location.hash) }, ""];
      render(this.view);
      // An address that was typed has no place to return to.
      if (!event.state) this.scroll();
    });
  }

  /** Shows the view that the page was opened with. */
  start() {
    this.render(this.view);
    if (!history.state) this.scroll();
    if (window === window.top) history.replaceState({}, "");
  }

  /**
   * @param {Partial<View>} changes
   * @param {string} step Successive changes with one name, such as the letters of a search, are one step back.
   */
  change(changes, step = "") {
    const before = addressOf(this.view);
    this.view = { ...this.view, ...changes };
    const address = addressOf(this.view);
    this.render(this.view);
    // A notebook's frame has no history of its own.
    if (window === window.top && (address !== before || changes.at)) {
      if (step && step === this.step) history.replaceState({}, "", address);
      else history.pushState({}, "", address);
    }
    this.step = step;
  }

  /**
   * The same, and then goes to the part of the page that the view is at.
   * @param {Partial<View>} changes
   */
  follow(changes) {
    this.change(changes);
    this.scroll();
  }

  scroll() {
    document.getElementById(this.view.at)?.scrollIntoView();
  }
}
