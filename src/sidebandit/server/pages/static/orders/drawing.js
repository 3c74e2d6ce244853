// What the charts share.

import { amount, element } from "./parts.js";

export const DAY = 86_400_000;
export const HEIGHT = 170;
const [TOP, BOTTOM] = [10, 148];

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const label = (x, y, anchor, text, kind = "") => shape("text", { x, y, "text-anchor": anchor, class: kind }, text);

/** An axis from 0 to `most`: its `grid`, where the plot begins, the height of a value, and a bar up to one. */
export function axis(most, width) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const tick = power * [1, 2, 5, 10].find((factor) => 4 * factor * power >= most);
  const left = 14 + 7 * amount(4 * tick).length;
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / most;
  const bar = (x, wide, value, kind, ...inside) =>
    shape("rect", { x, width: wide, y: y(value), height: BOTTOM - y(value), class: kind }, ...inside);
  const grid = [];
  for (let value = 0; value <= most; value += tick) {
    grid.push(shape("path", { d: `M${left} ${y(value)}H${width}`, class: "grid" }), label(left - 6, y(value) + 4, "end", amount(value)));
  }
  return { grid, left, y, bar };
}

export function figure(parts, width, name, caption) {
  const picture = shape("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": name }, ...parts);
  return element("figure", {}, picture, element("figcaption", {}, caption));
}
