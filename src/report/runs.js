
// Links the table of runs with the plots. A mark's `data-run` is the number in its row's id.
(() => {
  const body = document.querySelector("#runs tbody");
  if (!body) return;
  const [NAME, PROBLEM, PLACE, BOTTLENECK] = [0, 1, 2, 7];
  const MOST_PRINTED = 600;
  // A click picks every run within this many of a plot's own pixels.
  const REACH = 6;
  const [form, search, leastError, bottleneck, shown, unprinted, bar] = [
    "filters", "search", "least-error", "bottleneck", "shown", "unprinted", "selection",
  ].map((id) => document.getElementById(id));
  const firstPlot = document.querySelector("#residuals svg");
  const rowOf = (mark) => document.getElementById(`run-${mark.dataset.run}`);
  const words = new Map([...body.rows].map((row) => {
    const repeats = row.dataset.repeats?.split(" ").map((line) => `line ${line}`) ?? [];
    return [row, ` ${[...[...row.cells].map((cell) => cell.textContent), ...repeats].join(" ").toLowerCase()} `];
  }));
  let clicked = null;
  let selected = null;
  let clickedPlot = firstPlot;

  // `m=64` and `line 51` match whole, so that they find neither `tile_m=640` nor line 510.
  function searched() {
    const terms = search.value.toLowerCase().replace(/\s*=\s*/g, "=").match(/\b(?:line|row) \d+|\S+/g) ?? [];
    return terms.map((term) => (/=.| /.test(term) ? ` ${term} ` : term));
  }

  function filter() {
    const terms = searched();
    const error = (row) => Math.abs(parseFloat(row.cells[form.dataset.judgedBy].textContent));
    const matches = (row) =>
      (!clicked || clicked.has(row)) &&
      terms.every((term) => words.get(row).includes(term)) &&
      (!leastError.value || error(row) > Number(leastError.value)) &&
      (!bottleneck.value || row.cells[BOTTLENECK].textContent === bottleneck.value);
    for (const row of body.rows) row.hidden = !matches(row);
    for (const mark of document.querySelectorAll("[data-run]")) mark.classList.toggle("dimmed", rowOf(mark).hidden);
    describe();
  }

  const visibleRows = () => [...body.rows].filter((row) => !row.hidden);

  function describe() {
    const rows = visibleRows();
    const which = clicked ? " are at the point that you clicked. Clear shows them all." : " are shown.";
    shown.textContent = `${rows.length} of ${body.rows.length} listed runs${which}`;
    rows.forEach((row, place) => row.classList.toggle("unprinted", place >= MOST_PRINTED));
    const rest = rows.length - MOST_PRINTED;
    unprinted.textContent = rest > 0 ? `${rest} more are not printed. Filter the table, or see residuals.csv.` : "";
    // The table is one stop for the Tab key.
    for (const row of body.querySelectorAll("[tabindex]")) if (row !== selected) row.removeAttribute("tabindex");
    (selected && !selected.hidden ? selected : rows[0])?.setAttribute("tabindex", "0");
  }

  function ring(plot, x, y) {
    const circle = document.createElementNS(plot.namespaceURI, "circle");
    for (const [name, value] of Object.entries({ class: "ring", cx: x, cy: y, r: 9 })) circle.setAttribute(name, value);
    plot.append(circle);
  }

  function centreOf(mark) {
    const box = mark.getBBox();
    return [box.x + box.width / 2, box.y + box.height / 2];
  }

  function select(row) {
    selected?.removeAttribute("aria-current");
    for (const old of document.querySelectorAll(".ring")) old.remove();
    selected = row;
    bar.hidden = !row;
    describe();
    if (!row) return;
    row.setAttribute("aria-current", "true");
    const marks = [...document.querySelectorAll(`[data-run="${row.id.slice("run-".length)}"]`)];
    for (const mark of marks) ring(mark.ownerSVGElement, ...centreOf(mark));
    // A run that is binned has no mark of its own.
    const [x, y] = row.dataset.at.split(" ");
    if (!marks.some((mark) => mark.getAttribute("d")?.startsWith(`M${x} ${y}m`))) ring(firstPlot, x, y);
    const parts = [NAME, PROBLEM, PLACE].map((cell) => row.cells[cell].textContent);
    bar.querySelector("span").textContent = parts.filter(Boolean).join(" · ");
  }

  function goTo(row) {
    // The browser's Back button then returns to where the reader was. A notebook's frame has no history of its own.
    if (window === window.top) history.pushState(null, "");
    if (row.hidden) form.reset();
    select(row);
    row.focus({ preventScroll: true });
    row.scrollIntoView({ block: "center" });
  }

  function goToPlot() {
    (clickedPlot.querySelector(".ring") ?? firstPlot).scrollIntoView({ block: "center", inline: "center" });
    document.getElementById("to-row").focus({ preventScroll: true });
  }

  function rowsAt(plot, event) {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse());
    const isNear = ([x, y]) => Math.hypot(x - at.x, y - at.y) <= REACH;
    const top = event.target.closest("[data-run]");
    const marks = [...plot.querySelectorAll("path[data-run]")].filter((mark) => isNear(centreOf(mark)));
    const binned = plot === firstPlot ? [...body.rows].filter((row) => isNear(row.dataset.at.split(" "))) : [];
    return new Set([...(top ? [top, ...marks] : marks).map(rowOf), ...binned]);
  }

  document.addEventListener("click", (event) => {
    const [plot, link, row] = ["svg", 'a[href^="#run-"]', "#runs tbody tr"].map((kind) => event.target.closest(kind));
    if (link) {
      event.preventDefault();
      goTo(document.getElementById(link.hash.slice(1)));
    } else if (row) {
      select(row);
      row.focus({ preventScroll: true });
    } else if (plot) {
      const rows = rowsAt(plot, event);
      if (rows.size === 0) return;
      form.reset();
      [clicked, clickedPlot] = [rows.size > 1 ? rows : null, plot];
      filter();
      goTo([...rows][0]);
    }
  });

  body.addEventListener("focusin", (event) => select(event.target.closest("tr")));
  body.addEventListener("keydown", (event) => {
    const rows = visibleRows();
    const at = rows.indexOf(selected);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10, Home: 0, End: rows.length }[event.key];
    if (event.key === "Enter") goToPlot();
    else if (to === undefined) return;
    else {
      select(rows[Math.max(0, Math.min(to, rows.length - 1))]);
      selected.focus();
    }
    event.preventDefault();
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && select(null));
  document.addEventListener("sorted", describe);

  form.addEventListener("input", () => {
    clicked = null;
    filter();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => {
    // The event comes before the form is cleared.
    [search.value, leastError.value, bottleneck.value, clicked] = ["", "", "", null];
    filter();
  });
  document.getElementById("to-plot").addEventListener("click", goToPlot);
  document.getElementById("to-row").addEventListener("click", () => goTo(selected));
  document.getElementById("unselect").addEventListener("click", () => select(null));
  filter();
})();
