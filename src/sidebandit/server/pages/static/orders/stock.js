// One series' stock on the coming days, with its deliveries.

import { DAY, HEIGHT, axis, figure, label, shape } from "./drawing.js";
import { amount, dayName, roughly } from "./parts.js";

const LABEL_WIDTH = 48;

/** `days` are the series' rows of the projected stock. */
export function stockChart(order, days, width) {
  const most = Math.max(order.on_shelf, ...days.flatMap((day) => [day.arriving, day.stock_high, day.stock])) || 1;
  const { grid, left, y, bar } = axis(1.12 * most, width); // with room for a delivery's amount
  const slot = (width - left) / (days.length + 1);
  const x = (place) => left + (place + 1.5) * slot;
  const points = (name) => [`${x(-1)},${y(order.on_shelf)}`, ...days.map((day, place) => `${x(place)},${y(day[name])}`)];
  const every = Math.ceil(LABEL_WIDTH / slot);
  const isLong = Date.parse(days.at(-1).date) - Date.parse(days[0].date) >= 14 * DAY;
  const dateParts = isLong ? { day: "numeric", month: "short" } : { weekday: "short", day: "numeric" };
  const wide = Math.min(28, 0.6 * slot);

  const behind = [];
  const ahead = [label(x(-1), HEIGHT - 5, "middle", "Now"), shape("circle", { cx: x(-1), cy: y(order.on_shelf), r: 3, class: "closing" })];
  days.forEach((day, place) => {
    const name = dayName(day.date);
    if ((place + 1) % every === 0 && x(place) < width - 16) ahead.push(label(x(place), HEIGHT - 5, "middle", dayName(day.date, dateParts)));
    if (day.arriving > 0) {
      const kind = day.date === order.date ? "order" : "sold";
      behind.push(bar(x(place) - wide / 2, wide, day.arriving, kind, shape("title", {}, `${name}: ${roughly(day.arriving)} arrive`)));
      if (every === 1 || kind === "order") ahead.push(label(x(place), y(day.arriving) - 4, "middle", `+${amount(day.arriving, 2)}`, `${kind} haloed`));
    }
    const title = shape("title", {}, `${name}: about ${roughly(day.stock)} left (${roughly(day.stock_low)}–${roughly(day.stock_high)})`);
    ahead.push(shape("circle", { cx: x(place), cy: y(day.stock), r: Math.min(3, slot / 3), class: "closing" }, title));
  });
  const band = shape("polygon", { points: [...points("stock_high"), ...points("stock_low").reverse()].join(" "), class: "band" });
  const line = shape("polyline", { points: points("stock").join(" "), class: "range" });
  const caption = "The line is the stock expected at closing, in the range that holds 9 times in 10. The bars are deliveries, with this order in blue.";
  return figure([...grid, band, ...behind, line, ...ahead], width, "Projected stock and deliveries", caption);
}
