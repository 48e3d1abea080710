// Unpacks what `series.rs` packs.

/**
 * One value for each of the runs that the page holds.
 * @typedef {object} Series
 * @property {string} key
 * @property {string} name
 * @property {"internal" | "label" | "column" | "term"} role
 * @property {string} unit
 * @property {string} header Its name in the table, where that is another.
 * @property {string[]} parts For a label of several columns, their keys.
 * @property {"number" | "error" | "words"} scale
 * @property {ArrayLike<number>} values NaN where a run has none. For words, the codes.
 * @property {ArrayLike<number>} codes Each run's place among the distinct values.
 * @property {number} distinct
 * @property {(code: number) => string} textOf
 */

/**
 * A line of JSON, and the bytes after it.
 * @param {string} packed
 */
export async function unpack(packed) {
  const text = atob(packed);
  const deflated = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) deflated[at] = text.charCodeAt(at);
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const end = bytes.indexOf("\n".charCodeAt(0));
  return { header: JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))), rest: bytes.subarray(end + 1) };
}

/**
 * @param {string} packed
 * @param {number} count
 * @returns {Promise<Series>}
 */
export async function unpackSeries(packed, count) {
  const { header, rest } = await unpack(packed);
  const codes = new Uint32Array(count);
  for (let at = 0; at < rest.length; at++) codes[at % count] |= rest[at] << (8 * Math.floor(at / count));
  /** @type {(string | number | null)[] | null} */
  const levels = header.levels;
  const isWords = levels ? typeof levels[0] === "string" : header.parts.length > 0;
  const numbers = levels && !isWords && Float64Array.from(levels, (level) => Number(level ?? NaN));
  return {
    ...header,
    scale: isWords ? "words" : "number",
    values: numbers ? new Float64Array(codes).map((code) => numbers[code]) : codes,
    codes,
    distinct: levels?.length ?? codes.reduce((most, code) => Math.max(most, code + 1), 0),
    textOf: (code) => String(levels ? (levels[code] ?? "") : code),
  };
}

/**
 * @param {Series | undefined} series
 * @param {number} run
 */
export function textIn(series, run) {
  return series?.textOf(series.codes[run]) ?? "";
}
