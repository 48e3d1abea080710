// Shows at once what is under the pointer.

import { around, byId } from "./dom.js";

/**
 * @param {MouseEvent} event
 * @param {string} text Empty to hide the tip.
 */
export function showTip(event, text) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const left = Math.min(event.clientX + 14, document.documentElement.clientWidth - tip.offsetWidth - 8);
  const above = event.clientY - tip.offsetHeight - 12;
  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${above < 0 ? event.clientY + 18 : above}px`;
}

/** @param {Element} mark */
function titleOf(mark) {
  // The title moves to an attribute, or the browser would show it a second time.
  const title = mark.querySelector(":scope > title");
  if (title) mark.setAttribute("aria-label", title.textContent);
  title?.remove();
  return mark.getAttribute("aria-label") ?? "";
}

/** For the marks of the plots that the page came with. A plot that the script draws shows its own tips afterwards. */
export function enableTips() {
  /** @param {PointerEvent} event */
  const point = (event) => {
    const mark = around(event, "figure svg g") ?? around(event, "figure svg path");
    showTip(event, mark ? titleOf(mark) : "");
  };
  document.addEventListener("pointermove", point, true);
  document.addEventListener("pointerdown", point, true);
  document.addEventListener("scroll", () => byId("tip").toggleAttribute("hidden", true), true);
}
