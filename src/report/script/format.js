// Numbers as the rest of the page writes them.

/**
 * Four significant digits, or a whole number of up to seven where that many are `known`.
 * @param {number} value
 */
export function figure(value, known = 7) {
  const size = Math.abs(value);
  if (Number.isNaN(value)) return "";
  if (size >= 1e3 && size < 10 ** Math.min(known, 7)) return value.toFixed(0);
  if (size === 0 || (size >= 1e-3 && size < 1e3)) return String(Number(value.toPrecision(4)));
  return Number(value.toPrecision(4)).toExponential().replace("e+", "e");
}

/** @param {number} fraction */
export function percent(fraction) {
  if (Number.isNaN(fraction)) return "";
  return `${Math.abs(fraction) >= 100 ? figure(fraction * 100) : (fraction * 100).toFixed(1)}%`;
}

/** @param {number} error */
export function signed(error) {
  const size = percent(Math.abs(error));
  return size === "" || size === percent(0) ? size : `${error < 0 ? "-" : "+"}${size}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A tick's value in few characters: `20k`, or `50 µs` where the unit is seconds.
 * @param {number} value
 * @param {string} unit
 */
export function brief(value, unit = "") {
  const isSeconds = unit === "s" || unit === "seconds";
  const suffixes = isSeconds ? [" ns", " µs", " ms", " s"] : ["", "k", "M", "G", "T"];
  const power = Math.floor(Math.log10(Math.abs(value)) / 3 + 1e-9);
  const suffix = suffixes[power + (isSeconds ? 3 : 0)];
  return suffix === undefined ? figure(value, 4) : `${Number((value / 1000 ** power).toPrecision(10))}${suffix}`;
}

/**
 * @param {string} text
 * @param {number} most
 */
export function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}
