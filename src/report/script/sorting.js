// Sorts a table by the heading that is clicked: up, then down, then as it was. Empty cells stay last.

export const inWordOrder = new Intl.Collator("en", { numeric: true }).compare;

/**
 * Marks the heading that a table is sorted by.
 * @param {HTMLTableCellElement[]} headings
 * @param {number} column
 * @param {number} direction 1, -1, or 0 for the table's own order.
 */
export function markSorted(headings, column, direction) {
  for (const heading of headings) heading.removeAttribute("aria-sort");
  if (direction) headings[column]?.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
}

/**
 * The direction after one more click on a heading.
 * @param {Element} heading
 */
export function nextDirection(heading) {
  const now = heading.getAttribute("aria-sort");
  return now === null ? 1 : now === "ascending" ? -1 : 0;
}

/** @param {HTMLTableElement} table */
export function enableSorting(table) {
  const [body, headings] = [table.tBodies[0], [...table.rows[0].cells]];
  const original = [...body.rows];
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const direction = nextDirection(heading);
      markSorted(headings, column, direction);
      /** @param {HTMLTableRowElement} row */
      const key = (row) => row.cells[column]?.dataset.sort ?? row.cells[column]?.textContent ?? "";
      /** @type {(a: string, b: string) => number} */
      const compare = heading.classList.contains("number") ? (a, b) => parseFloat(a) - parseFloat(b) : inWordOrder;
      /** @type {(a: string, b: string) => number} */
      const order = (a, b) => (a && b ? direction * compare(a, b) : Number(!a) - Number(!b));
      body.append(...(direction ? original.toSorted((a, b) => order(key(a), key(b))) : original));
    });
  });
}
