// The order sheet: its filters, and one page of it at a time.

import { chart } from "./chart.js";
import { amount, byId, dayName, element, roughly } from "./parts.js";
import { stockChart } from "./stock.js";

const PAGE = 50;
const MOST_CHOICES = 200; // beyond that, typing is quicker than a list
let sheet, filters, matching, start, hasDays, editor;

/** `editorOf(order, name)` gives a field to stand in place of the amount. */
export function showSheet(planned, editorOf) {
  sheet = planned;
  editor = editorOf;
  hasDays = sheet.orders[0].date !== sheet.orders.at(-1).date && !sheet.orders[0].order_by;
  byId("headline").textContent = sheet.headline;
  byId("notes").replaceChildren(...sheet.notes.map((note) => element("li", {}, note)));
  filters = sheet.by.map((title, place) => filter(title, (order) => order.labels[place] || "(no name)"));
  if (sheet.orders[0].order_by) filters.push(filter("due day", (order) => order.order_by, dayName));
  else if (sheet.by.length) filters.push(filter("day", (order) => order.date, dayName));
  filters = filters.filter(Boolean);
  byId("filters").replaceChildren(...filters.map(({ field }) => field));
  applyFilters();
}

function filter(title, valueOf, written = String) {
  const values = [...new Set(sheet.orders.map(valueOf))].sort(new Intl.Collator("en", { numeric: true }).compare);
  if (values.length < 2) return null;
  const isList = values.length <= MOST_CHOICES || written === dayName;
  const control = isList
    ? element("select", {}, new Option("All", ""), ...values.map((value) => new Option(written(value), value)))
    : element("input", { type: "search", placeholder: "Part of a name" });
  control.id = `filter-${sheet.by.indexOf(title)}-${written.name}`;
  control.addEventListener("input", applyFilters);
  const label = element("label", { htmlFor: control.id }, `Filter by ${title}`);
  const keep = (orders) => {
    const [chosen, typed] = [control.value, control.value.trim().toLowerCase()];
    if (!chosen) return orders;
    return orders.filter((order) => (isList ? valueOf(order) === chosen : valueOf(order).toLowerCase().includes(typed)));
  };
  return { field: element("div", { className: "field" }, label, control), keep };
}

function applyFilters() {
  matching = filters.reduce((orders, { keep }) => keep(orders), sheet.orders);
  showPage(0);
}

function showPage(first) {
  start = first;
  const shown = matching.slice(start, start + PAGE);
  const titles = [sheet.by.join(" / ") || "Day", "Order", "Expected demand", "Chance to sell out", "Expected waste", "Why"];
  const rows = shown.map(row);
  byId("orders").replaceChildren(element("thead", {}, cells("th", titles)), element("tbody", {}, ...rows));
  if (!editor) rows[0]?.querySelector("button").click();
  const total = amount(matching.reduce((sum, order) => sum + order.level, 0));
  const range = `${amount(start + 1)}–${amount(start + shown.length)} of ${amount(matching.length)}`;
  byId("count").textContent = shown.length ? `Orders ${range}${editor ? "" : `, for ${total} units in all`}.` : "No order fits the filter.";
  byId("previous").hidden = start === 0;
  byId("next").hidden = start + PAGE >= matching.length;
}

function cells(tag, contents) {
  const classes = ["text", tag === "td" ? "level" : "", "figure", "figure", "figure", "text why"];
  return element("tr", {}, ...contents.map((content, place) => element(tag, { className: classes[place] }, content)));
}

const unbroken = (date) => element("span", { className: "day" }, dayName(date));
const percent = (share) => `${Math.round(100 * share)}%`;

function row(order) {
  const day = hasDays || !sheet.by.length ? dayName(order.date) : "";
  const name = [order.labels.map((label) => label || "(no name)").join(" / "), day].filter(Boolean).join(" · ");
  const button = element("button", { type: "button", ariaExpanded: "false" }, name);
  const demand = `${roughly(order.expected_demand)} (${amount(order.demand_low)}–${amount(order.demand_high)})`;
  const figures = [editor?.(order, name) ?? amount(order.level), demand, percent(order.sell_out_chance), roughly(order.expected_waste)];
  const why = element("div", {}, order.reason);
  if (order.order_by) why.prepend(element("strong", {}, "Order by ", unbroken(order.order_by), ", for ", unbroken(order.date)));
  const made = cells("td", [button, ...figures, why]);
  button.addEventListener("click", () => {
    const isOpen = button.ariaExpanded === "true";
    button.ariaExpanded = String(!isOpen);
    if (isOpen) made.nextElementSibling.remove();
    else made.after(detail(order));
  });
  return made;
}

function inWords(order, hasShelf) {
  const demand = `about ${roughly(order.expected_demand)}, and ${amount(order.demand_low)} to ${amount(order.demand_high)}`;
  const chance = `the chance to sell out is ${percent(order.sell_out_chance)}`;
  const waste = roughly(order.expected_waste);
  if (!hasShelf) return `Demand is ${demand} on 9 days in 10. With ${amount(order.level)}, ${chance}, and about ${waste} will be left over.`;
  const span = order.lasts_until > order.date ? `from ${dayName(order.date)} to ${dayName(order.lasts_until)}` : `for ${dayName(order.date)}`;
  return `Demand ${span} is ${demand} in 9 cases of 10. With an order of ${amount(order.level)}, ${chance}, and about ${waste} of it will expire.`;
}

function detail(order) {
  const width = byId("orders").clientWidth - 24;
  const days = sheet.stock[order.projection];
  const parts = [element("p", {}, inWords(order, Boolean(days))), chart(order, sheet.history, width, !days)];
  if (days) parts.splice(1, 0, stockChart(order, days, width));
  return element("tr", { className: "detail", order }, element("td", { colSpan: 6, className: "text" }, ...parts));
}

// A chart is drawn for its width, which changes when a phone is turned.
addEventListener("resize", () => {
  if (byId("results").hidden) return;
  for (const open of byId("orders").querySelectorAll(".detail")) open.replaceWith(detail(open.order));
});

for (const [id, step] of [["previous", -PAGE], ["next", PAGE]]) {
  byId(id).addEventListener("click", () => {
    showPage(start + step);
    byId("orders").querySelector("button").focus();
  });
}
