// A plot's grid, ticks, titles and guide lines.

import { svg } from "./dom.js";
import { shortened } from "./format.js";

/** @import { Axis } from "./axis.js" */
/** @import { Series } from "./series.js" */

/** A plot's size in its own pixels, the margins around its axes, and the most runs that it draws as points. */
export const LARGE = { width: 500, height: 370, left: 70, bottom: 46, mostPoints: 2000 };
export const SMALL = { width: 250, height: 190, left: 54, bottom: 22, mostPoints: 300 };
const MARGIN = 10;

/** @param {Series} series */
export function titleOfSeries({ name, unit }) {
  return unit ? `${name} (${unit})` : name;
}

export class Frame {
  /**
   * @param {typeof LARGE} size
   * @param {Axis} x
   * @param {Axis} y
   */
  constructor(size, x, y) {
    this.size = size;
    this.x = x;
    this.y = y;
    this.right = size.width - 2 * MARGIN;
    this.bottom = size.height - size.bottom;
  }

  /** @param {number} value */
  across(value) {
    return Math.round(this.size.left + this.x.share(value) * (this.right - this.size.left));
  }

  /** @param {number} value */
  down(value) {
    return Math.round(this.bottom - this.y.share(value) * (this.bottom - MARGIN));
  }

  /**
   * @param {number[][]} points As values.
   * @param {string} kind
   */
  line(points, kind) {
    return svg("polyline", {
      class: kind,
      points: points.map(([x, y]) => `${this.across(x)},${this.down(y)}`).join(" "),
    });
  }

  /**
   * A small plot has no room for the titles.
   * @param {Series} x
   * @param {Series} y
   */
  draw(x, y) {
    const { size, right, bottom } = this;
    const vertical = this.x.ticks.map(([value]) => `M${this.across(value)} ${MARGIN}V${bottom}`);
    const horizontal = this.y.ticks.map(([value]) => `M${size.left} ${this.down(value)}H${right}`);
    const [xTitle, yTitle] = [shortened(titleOfSeries(x), 60), shortened(titleOfSeries(y), 46)];
    const titles = [
      svg("text", { class: "title", x: (size.left + right) / 2, y: size.height - 8 }, xTitle),
      svg("text", { class: "title", transform: `translate(13 ${(MARGIN + bottom) / 2}) rotate(-90)` }, yTitle),
    ];
    return [
      svg("path", { class: "grid", d: [...vertical, ...horizontal].join("") }),
      svg("path", { class: "edge", d: `M${size.left} ${MARGIN}V${bottom}H${right}` }),
      ...this.x.ticks.map(([value, text]) => svg("text", { x: this.across(value), y: bottom + 16 }, text)),
      ...this.y.ticks.map(([value, text]) =>
        svg("text", { class: "y", x: size.left - 5, y: this.down(value) + 4 }, text),
      ),
      ...(size === LARGE ? titles : []),
    ];
  }
}
