// Finds words in a series. A query and the page's text are both made plain first, so that any name can be pasted.

/** @import { Series } from "./series.js" */

/**
 * In lower case, without the punctuation that the page puts around names.
 * @param {string} text
 */
export function plain(text) {
  const words = text.toLowerCase().replace(/[\s(),;:`"·]+/g, " ");
  return words.replace(/ ?(=|<|>) ?/g, "$1").trim();
}

/** A phrase is compared with whole values up to this many words. */
const LONGEST_PHRASE = 40;

export class Words {
  /** @param {Series} series */
  constructor(series) {
    this.series = series;
    this.texts = Array.from({ length: series.distinct }, (_, code) => ` ${plain(series.textOf(code))} `);
    this.known = new Set(this.texts);
  }

  /**
   * The longest start of `query` that is a whole value; empty if none is.
   * @param {string} query
   */
  phraseAt(query) {
    const words = query.split(" ", LONGEST_PHRASE);
    while (words.length > 0 && !this.known.has(` ${words.join(" ")} `)) words.pop();
    return words.join(" ");
  }

  /**
   * A test for the runs whose text passes another; `null` if no text does. Each text has a space at either end.
   * @param {(text: string) => boolean} passes
   */
  where(passes) {
    const [passing, { codes }] = [this.texts.map(passes), this.series];
    return passing.includes(true) ? (/** @type {number} */ run) => passing[codes[run]] : null;
  }
}
