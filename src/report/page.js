"use strict";

// Hovering over a mark shows its name at once.
const tip = document.getElementById("tip");
let pointed = null;

function nameOf(mark) {
  // The title moves to an attribute, or the browser would show it a second time.
  const title = mark.querySelector(":scope > title");
  if (title) {
    mark.setAttribute("aria-label", title.textContent);
    title.remove();
  }
  return mark.getAttribute("aria-label");
}

function point(event) {
  pointed?.classList.remove("pointed");
  pointed = event.target.closest?.("svg g") ?? event.target.closest?.("svg path");
  const name = pointed && nameOf(pointed);
  tip.hidden = !name;
  if (!name) return;
  pointed.classList.add("pointed");
  tip.textContent = name;
  const left = Math.min(event.clientX + 14, document.documentElement.clientWidth - tip.offsetWidth - 8);
  const above = event.clientY - tip.offsetHeight - 12;
  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${above < 0 ? event.clientY + 18 : above}px`;
}
document.addEventListener("pointermove", point);
document.addEventListener("pointerdown", point);
document.addEventListener("scroll", () => (tip.hidden = true), true);

// Clicking a heading sorts by its column, and again reverses. Empty cells stay last.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    return cell?.dataset.sort ?? cell?.textContent ?? "";
  };
  const words = new Intl.Collator("en", { numeric: true });
  const compare = heading.classList.contains("number") ? (a, b) => parseFloat(a) - parseFloat(b) : words.compare;
  const order = (a, b) => (a === "" || b === "" ? (a === "") - (b === "") : direction * compare(a, b));
  body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
  document.dispatchEvent(new Event("sorted"));
}
for (const heading of document.querySelectorAll("thead th")) heading.addEventListener("click", () => sortBy(heading));

// Paper cannot be clicked, so whatever is folded away is opened for printing.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)));
