// The uploads, the latest first, each to undo.

import { byId, dayName, element } from "../orders/parts.js";
import { actionButton, read, start, write } from "./frame.js";

function listed({ number, label, first_day, last_day, text, is_undone }) {
  const days = [...new Set([first_day, last_day])].filter(Boolean).map((date) => dayName(date, { dateStyle: "medium" }));
  const undo = actionButton("Undo", () => write("POST", "/sales/undo", { number }), { ariaLabel: `Undo upload ${number}, ${label}` });
  const words = element("div", {}, element("strong", {}, label), ` · ${days.join(" to ")}`, element("span", { className: "hint" }, text));
  return element("li", {}, words, is_undone ? element("span", { className: "badge" }, "undone") : undo);
}

start(async () => {
  const { uploads } = await read("/sales");
  byId("uploads").replaceChildren(...(uploads.length ? uploads.toReversed().map(listed) : [element("li", {}, "None yet. Drop a sales file here.")]));
});
