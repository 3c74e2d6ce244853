// Values that are edited in place. What was typed is kept for the tab until it is saved, so a reload or Back loses nothing.

import { readNumbers } from "../numbers.js";
import { amount, byId, element } from "../orders/parts.js";
import { Refusal } from "../service.js";
import { name } from "./frame.js";

const MOST_LISTED = 100;
const written = (value) => (typeof value === "number" ? amount(value).replaceAll(",", "") : (value ?? ""));
// A number with three decimals, such as 1.125, would be refused as one that may have a mark between thousands.
const editable = (value) => (/^\d+\.\d{3}$/.test(written(value)) ? `${written(value)}0` : written(value));

export class Edits {
  /** Each cell has an `id`, a `label` and the stored `value`. `redraw` makes the fields anew. */
  constructor(subject, cells, redraw) {
    this.place = JSON.stringify([location.pathname, name, subject]);
    this.cells = new Map(cells.map((cell) => [cell.id, cell]));
    const kept = JSON.parse(sessionStorage.getItem(this.place) ?? "[]");
    this.drafts = new Map(kept.filter(([id, { text }]) => this.cells.has(id) && text !== editable(this.cells.get(id).value)));
    byId("discard").onclick = () => {
      this.forget([...this.cells.values()]);
      redraw();
    };
    this.show();
  }

  field(id, properties = {}) {
    const { label, value } = this.cells.get(id);
    const text = this.drafts.get(id)?.text ?? editable(value);
    const input = element("input", { value: text, ariaLabel: label, inputMode: "decimal", enterKeyHint: "next", ...properties });
    input.classList.toggle("edited", this.drafts.has(id));
    input.addEventListener("focus", () => input.select());
    input.addEventListener("input", () => {
      if (input.value.trim() === editable(value)) this.drafts.delete(id);
      else this.drafts.set(id, { text: input.value.trim(), replaces: value });
      input.classList.toggle("edited", this.drafts.has(id));
      input.form.querySelector(".general").textContent = ""; // it would cover the list
      this.keep();
    });
    input.addEventListener("keydown", (event) => event.key === "Enter" && toNextField(event));
    return input;
  }

  /** The changed cells, each with its new `value`: null if it was cleared. */
  async changes() {
    const typed = [...this.drafts].map(([id, { text }]) => ({ ...this.cells.get(id), text, value: null }));
    const filled = typed.filter((cell) => cell.text);
    try {
      const values = await readNumbers(filled.map((cell) => ({ text: cell.text, kind: cell.kind ?? "number", field: cell })));
      filled.forEach((cell, place) => (cell.value = values[place]));
    } catch (error) {
      throw error.field ? refusalOf(error.field, error.message) : error;
    }
    const negative = filled.find((cell) => cell.value < 0);
    if (negative) throw refusalOf(negative, "Give 0 or more.");
    return typed;
  }

  /** What was typed into these cells while they were being saved stays. */
  forget(cells) {
    for (const { id, text } of cells) if (text === undefined || this.drafts.get(id)?.text === text) this.drafts.delete(id);
    this.keep();
  }

  keep() {
    sessionStorage.setItem(this.place, JSON.stringify([...this.drafts]));
    this.show();
  }

  show() {
    const count = this.drafts.size;
    byId("discard").hidden = !count;
    byId("saved").textContent = count ? `${amount(count)} ${count === 1 ? "change is" : "changes are"} not saved yet.` : "";
    const clashes = [...this.drafts].filter(([id, { replaces }]) => replaces !== this.cells.get(id).value);
    const inWords = ([id, { text }]) => {
      const { label, value } = this.cells.get(id);
      return element("p", {}, `${label} was changed to ${written(value) || "nothing"} meanwhile. Saving replaces that with your ${text || "empty field"}.`);
    };
    byId("clashes").replaceChildren(...clashes.map(inWords));
    byId("clashes").hidden = !clashes.length;
    this.onchange?.();
  }
}

/** It names the cell, since its field may be on another page of the list. */
export const refusalOf = (cell, message) => new Refusal(`${cell.label}: ${message}`, null);

/** Enter goes down the column, and sends nothing: a phone's key would else save after the first product. */
function toNextField(event) {
  event.preventDefault();
  const { form } = event.target;
  const column = [...form.querySelectorAll("input[enterkeyhint]")].filter((each) => each.dataset.column === event.target.dataset.column);
  (column[column.indexOf(event.target) + 1] ?? byId("save")).focus();
}

/** Show the series whose `name` has what is typed in the search box, each as `row(series)`. */
export function listSeries(all, row) {
  const find = byId("find");
  find.onkeydown = (event) => event.key !== "Enter";
  find.oninput = () => {
    const words = find.value.toLowerCase().split(/\s+/);
    const found = all.filter((series) => words.every((word) => series.name.toLowerCase().includes(word)));
    byId("series").replaceChildren(...found.slice(0, MOST_LISTED).map(row));
    const more = found.length > MOST_LISTED ? `These are the first ${MOST_LISTED} of ${amount(found.length)}. Type a name to find the others.` : "";
    byId("found").textContent = found.length ? more : all.length ? "No product has that name." : "There are no products yet. Drop a sales file here.";
  };
  byId("finding").hidden = all.length < 8 && !find.value;
  find.oninput();
}

export function titled(title, input) {
  input.dataset.column = title;
  return element("label", {}, element("span", {}, title), input);
}
