// Turns what the reader types into a test for runs. A run must meet every part of it.

import { plain, Words } from "./words.js";

/** @import { Runs } from "./runs.js" */
/** @import { Series } from "./series.js" */
/** @typedef {(run: number) => boolean} Test */
/** @typedef {{length: number, test: Test}} Part The characters at the start of a query, and what they ask. */

/** @type {Record<string, (value: number, limit: number) => boolean>} */
const COMPARISONS = {
  "<=": (value, limit) => value <= limit,
  ">=": (value, limit) => value >= limit,
  "<": (value, limit) => value < limit,
  ">": (value, limit) => value > limit,
  "=": (value, limit) => value === limit,
};
const NO_RUN = () => false;
/** The page ends a long name with this. */
const CUT = "…";

/** @type {(tests: (Test | null)[]) => Test | null} */
function anyOf(tests) {
  const some = tests.filter((test) => test !== null);
  return some.length > 1 ? (run) => some.some((test) => test(run)) : (some[0] ?? null);
}

export class Search {
  /** @param {Runs} runs */
  constructor(runs) {
    this.runs = runs;
    const columns = [...runs.offered("label", "column", "term"), runs.get("measured")];
    const simple = columns.filter((own) => own.parts.length === 0);
    /** Each column under its name, and under its header in the table. */
    this.columns = simple.flatMap((own) => [own.name, own.header].map((name) => ({ name: plain(name), own })));
    const internal = ["name", "note", "file"].flatMap((key) => runs.series.get(key) ?? []);
    const texts = [...internal, ...simple.filter((own) => own.scale === "words")];
    this.words = new Map(texts.map((own) => [own.key, new Words(own)]));
    const repeats = runs.series.get("repeats");
    this.repeats = repeats && new Words(repeats);
  }

  /**
   * The page lists the runs of a tie with `or`, and places a run with `at`.
   * @param {string} typed
   * @returns {Test}
   */
  test(typed) {
    const query = plain(typed.replace("(a tie)", "")).replace(/ at (?=(?:\S+ )+?(?:line|row) \d+)/g, " ");
    const alternatives = query.split(" or ").map((rest) => {
      /** @type {Test[]} */
      const tests = [];
      while (rest) {
        const part = this.line(rest) ?? this.comparison(rest) ?? this.name(rest) ?? this.word(rest);
        tests.push(part.test);
        rest = rest.slice(part.length).trim();
      }
      return (/** @type {number} */ run) => tests.every((test) => test(run));
    });
    return anyOf(alternatives) ?? NO_RUN;
  }

  /** @type {(query: string) => Part | null} */
  line(query) {
    const [whole, line] = query.match(/^(?:line|row) (\d+)\.?(?= |$)/) ?? [];
    if (!whole) return null;
    const [lines, sought] = [this.runs.get("line").values, Number(line) + 1];
    const inRepeats = this.repeats?.where((text) => text.includes(` ${line} `));
    return { length: whole.length, test: (run) => lines[run] === sought || !!inRepeats?.(run) };
  }

  /** @type {(query: string) => Part | null} */
  comparison(query) {
    for (const { name, own } of this.columns) {
      const sign = name && Object.keys(COMPARISONS).find((sign) => query.startsWith(name + sign));
      if (!sign) continue;
      const { length, test } = this.value(own, sign, query.slice(name.length + sign.length));
      return { length: name.length + sign.length + length, test };
    }
    return null;
  }

  /** @type {(column: Series, sign: string, query: string) => Part} */
  value(column, sign, query) {
    const [words, [word]] = [this.words.get(column.key), query.split(" ", 1)];
    if (!words) {
      const limit = word === "true" ? 1 : word === "false" ? 0 : Number(word);
      return { length: word.length, test: (run) => !word || COMPARISONS[sign](column.values[run], limit) };
    }
    const [phrase, cut] = [words.phraseAt(query), query.indexOf(CUT)];
    const [length, start] = phrase || cut < 0 ? [(phrase || word).length, null] : [cut + 1, query.slice(0, cut)];
    const test = words.where((text) =>
      start === null ? text === ` ${phrase || word} ` : text.startsWith(` ${start}`),
    );
    return { length, test: (sign === "=" && test) || NO_RUN };
  }

  /**
   * A run's whole name, where that has several words.
   * @type {(query: string) => Part | null}
   */
  name(query) {
    const names = this.words.get("name");
    const phrase = names?.phraseAt(query) ?? "";
    if (!phrase.includes(" ")) return null;
    return { length: phrase.length, test: names?.where((text) => text === ` ${phrase} `) ?? NO_RUN };
  }

  /**
   * A whole word where some run has it, or else a part of one, or a size of the run's problem.
   * @type {(query: string) => Part}
   */
  word(query) {
    const [word] = query.split(" ", 1);
    /** @param {string} sought */
    const holding = (sought) => [...this.words.values()].map((own) => own.where((text) => text.includes(sought)));
    const sizes = this.runs.about.sharedKeys.flatMap((key) => this.runs.series.get(key) ?? []);
    /** @type {Test} */
    const isSize = (run) => sizes.some((own) => own.scale === "number" && own.values[run] === Number(word));
    const test = anyOf(holding(` ${word} `)) ?? anyOf([...holding(word.replace(CUT, "")), isSize]);
    return { length: word.length, test: test ?? NO_RUN };
  }
}
