// What every page does.

import { enableSorting } from "./sorting.js";
import { enableTips } from "./tooltip.js";

/** Paper cannot be clicked, so whatever is folded away is opened for printing. */
function unfoldOnPaper() {
  addEventListener("beforeprint", () => {
    const folded = [...document.querySelectorAll("details")].filter((details) => !details.open);
    /** @param {boolean} open */
    const set = (open) => {
      for (const details of folded) details.open = open;
    };
    set(true);
    addEventListener("afterprint", () => set(false), { once: true });
  });
}

enableTips();
unfoldOnPaper();
// The tables whose rows the script writes sort all their runs, and not only the rows that are shown.
for (const table of document.querySelectorAll("table")) if (!table.closest("#runs, #breakdown")) enableSorting(table);
