// One order beside the last weeks' sales.

import { DAY, HEIGHT, axis, figure, label, shape } from "./drawing.js";
import { amount, dayName } from "./parts.js";

const ORDER_WIDTH = 76;

/** An order that is not for one day's demand alone does not compare with a day's sales, so `hasOrder` may leave it out. */
export function chart(order, history, width, hasOrder) {
  const sold = history.sold[order.series] ?? [];
  const soldOut = history.sold_out[order.series] ?? [];
  const [first, planned] = [Date.parse(history.first), Date.parse(order.date)];
  const most = Math.max(...(hasOrder ? [order.level, order.demand_high] : [0]), ...sold) || 1;
  const { grid: parts, left, y, bar } = axis(most, width);
  const right = hasOrder ? width - ORDER_WIDTH : width;
  const slot = (right - left) / Math.max(sold.length, 14);

  sold.forEach((value, place) => {
    const [date, x] = [first + place * DAY, left + (place + 0.5) * slot];
    const isSameDay = (planned - date) % (7 * DAY) === 0;
    if ((planned - date) % ((slot < 8 ? 14 : 7) * DAY) === 0 && x < right - (hasOrder ? 12 : 20)) {
      parts.push(label(x, HEIGHT - 5, "middle", dayName(date, { day: "numeric", month: "short" })));
    }
    if (value === null) return;
    const title = shape("title", {}, `${dayName(date)}: ${amount(value)}`);
    parts.push(bar(x - 0.38 * slot, 0.76 * slot, value, isSameDay ? "same-day" : "sold", title));
    if (soldOut.includes(place)) parts.push(shape("circle", { cx: x, cy: y(value) - 5, r: Math.min(3, slot / 2), class: "sold-out" }));
  });
  const weekday = dayName(planned, { weekday: "long" });
  const caption = `Recent sales, with ${weekday}s darker${soldOut.length ? " and a dot where it sold out" : ""}.`;
  if (!hasOrder) return figure(parts, width, "Recent sales", caption);
  const x = right + 20;
  const [low, high] = [y(order.demand_low), y(order.demand_high)];
  parts.push(
    bar(x - 8, 16, order.level, "order"),
    shape("path", { d: `M${x - 4} ${low}h8M${x} ${low}V${high}M${x - 4} ${high}h8`, class: "range" }),
    label(x + 11, y(order.level) + 4, "start", amount(order.level), "order"),
    label(x + 6, HEIGHT - 5, "middle", "Order", "order"),
  );
  return figure(parts, width, "Recent sales and the order", `${caption} The line on the order is the range of demand.`);
}
