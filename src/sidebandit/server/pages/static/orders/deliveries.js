// What is already ordered, typed in rows. They are sent as a file of the coming days, so the server reads them like one.

import { readNumbers } from "../numbers.js";
import { Refusal } from "../service.js";
import { byId, element, quoted } from "./parts.js";

const list = byId("deliveries-rows");
let known = new Map(); // by title, the values that the sales have
let by = null; // the titles for which the rows were made

export function clearDeliveries(values) {
  known = new Map(Object.entries(values));
  by = null;
  byId("no-deliveries").checked = false;
}

/** The rows have a field for each of these titles. */
export function offerDeliveries(titles) {
  list.hidden = byId("no-deliveries").checked;
  if (JSON.stringify(titles) === JSON.stringify(by)) return;
  by = titles;
  list.replaceChildren();
  addRow();
}

function addRow() {
  const named = (title) =>
    known.has(title)
      ? element("select", {}, new Option("Choose…", ""), ...known.get(title).filter(Boolean).map((each) => new Option(each, each)))
      : element("input");
  const field = (title, control) => element("label", {}, element("span", {}, title), control);
  const row = element(
    "div",
    { className: "delivery" },
    ...by.map((title) => field(title, named(title))),
    field("Arrives on", element("input", { type: "date" })),
    field("Amount", element("input", { inputMode: "decimal" })),
  );
  row.addEventListener("input", () => row === list.lastElementChild && addRow());
  list.append(row);
}

/** Null if nothing was said. */
export async function deliveriesFile() {
  if (byId("deliveries").hidden) return null;
  const typed = [...list.children].map((row) => [...row.querySelectorAll("input, select")].map((each) => each.value.trim()));
  const rows = list.hidden ? [] : typed.filter((cells) => cells.some(Boolean));
  if (!rows.length && !list.hidden) return null;
  if (rows.some((cells) => !cells.every(Boolean))) throw new Refusal("Fill in each delivery's whole row, or clear it.", "deliveries");
  const amounts = await readNumbers(rows.map((cells) => ({ text: cells.at(-1), kind: "number", field: "deliveries" })));
  if (amounts.some((each) => each < 0)) throw new Refusal("Give amounts of 0 or more.", "deliveries");
  const written = (value) => String(value).replace(".", byId("decimal").value || ".");
  const lines = [[...by, "date", byId("delivered").value || "delivered"], ...rows.map((cells, place) => cells.with(-1, written(amounts[place])))];
  return new File(["\ufeff", lines.map((cells) => cells.map(quoted).join(",")).join("\n")], "Already ordered");
}
