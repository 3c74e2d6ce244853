// The settings: filling them in, reading them, and pointing at the one that is wrong.

import { readNumbers } from "../numbers.js";
import { Refusal, explained } from "../service.js";
import { clearDeliveries, deliveriesFile, offerDeliveries } from "./deliveries.js";
import { exclusions, fillExclusions } from "./exclusions.js";
import { amount, byId, element, quoted } from "./parts.js";

export const form = byId("form");
export const TO_OPEN = ["sheet", "encoding", "delimiter"];
const controls = (selector) => [...form.querySelectorAll(selector)];

export function showFirstRows({ titles, first_rows }) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  byId("first-rows").replaceChildren(
    element("thead", {}, row("th", titles)),
    element("tbody", {}, ...first_rows.map((cells) => row("td", cells))),
  );
}

export function showFile(name, rows) {
  const size = rows ? ` · ${amount(rows)} ${rows === 1 ? "row" : "rows"}` : "";
  byId("chosen").replaceChildren(element("strong", {}, name), size);
  byId("chosen").hidden = false;
  byId("invitation").hidden = true;
}

const ROLES = "[data-columns]:not(#date_column), #column-choices :checked";
const TERMS = "[data-kind=term]";
const TERM_WORDS = { shelf_life: ["keeps"], picking: ["oldest", "freshest"] };
const chosen = (selector) => controls(selector).filter((each) => !each.disabled && each.value).map((each) => each.value);
let proposed = []; // the columns that had a role when the form was filled

function box(name, value, checked) {
  return element("label", { className: "check" }, element("input", { type: "checkbox", name, value, checked }), value);
}

function offerBoxes(name, titles, ticked = []) {
  byId(`${name}-choices`).replaceChildren(...[...new Set([...titles, ...ticked])].map((title) => box(name, title, ticked.includes(title))));
}

export function fill({ columns, number_columns, values, is_wide, options }) {
  for (const select of controls("[data-columns]")) {
    select.replaceChildren(new Option("None", ""), ...columns.map((title) => new Option(title, title)));
  }
  byId("number-columns").replaceChildren(...number_columns.map((title) => new Option(title, title)));
  for (const { name, list } of controls(TERMS)) list.replaceChildren(...[...(TERM_WORDS[name] ?? []), ...columns].map((each) => new Option(each, each)));
  const isSplit = options.column.length > 1;
  offerBoxes("column", number_columns, isSplit ? options.column : []);
  for (const { id } of controls("fieldset[data-kind=columns]")) offerBoxes(id, columns, options[id]);
  fillExclusions(columns, values, options.exclude ?? {});
  for (const control of controls("select[name], input[name]:not([type=checkbox])")) control.value = options[control.name] ?? "";
  controls("[name=by]").forEach((select, place) => (select.value = options.by[place] ?? ""));
  for (const flag of controls("[data-kind=flag]")) flag.checked = Boolean(options[flag.name]);
  byId("is-split").checked = isSplit;
  byId("is-wide").hidden = !is_wide;
  byId("omissions").open = Boolean(options.ignore?.length || exclusions().length);
  byId("shelf").open = chosen("#shelf [name]").length > 0;
  clearDeliveries(values);
  offerWhatApplies();
  proposed = chosen(ROLES);
}

/** What does not apply is disabled, and so not sent. A column that has a role is no feature, and is not ignored. */
export function offerWhatApplies() {
  const isWide = !byId("is-wide").hidden;
  const isSplit = byId("is-split").checked && !isWide;
  for (const id of ["date_column", "column", "is-split"]) byId(id).parentElement.hidden = isWide;
  byId("date_column").disabled = isWide;
  byId("column").disabled = byId("sell-outs").hidden = isWide || isSplit;
  byId("column-choices").hidden = !isSplit;
  for (const each of controls("#column-choices input")) each.disabled = !isSplit;
  for (const each of controls("#sell-outs select, #delivered")) each.disabled = isWide || isSplit;
  hideUsed("features", chosen(`${ROLES}, ${TERMS}, #date_column`));
  hideUsed("ignore", used());
  byId("deliveries").hidden = Number(byId("lead_time").value) === 0 || !byId("no-future").hidden;
  offerDeliveries(chosen("[name=by]"));
}

const used = () => chosen(`${ROLES}, ${TERMS}, #date_column, #features :checked, #price, #cost, #salvage`);

function hideUsed(name, titles) {
  const boxes = controls(`[name=${name}]`);
  for (const each of boxes) each.disabled = each.parentElement.hidden = titles.includes(each.value);
  byId(name).hidden = boxes.every((each) => each.disabled);
}

/** The title may be one of the coming days', and so have no box yet. */
function ignore(title) {
  const ticked = [...chosen("#ignore :checked"), title];
  offerBoxes("ignore", controls("[name=ignore]").map((each) => each.value), ticked);
  byId("omissions").open = true;
  offerWhatApplies();
  form.requestSubmit();
}

const kindOf = (name) => form.querySelector(`[name=${name}]`).closest("[data-kind]").dataset.kind;
const NUMBERS = { amount: "number-or-name", count: "count", number: "number", share: "share" };

function isNumber({ kind, text }) {
  const isColumn = kind === "amount" && [...byId("number-columns").options].some((option) => option.value === text);
  return kind in NUMBERS && !isColumn;
}

/** The files and the fields that are filled in; with `names`, only those fields. */
export async function filledIn(files, names) {
  const typed = [...new FormData(form)]
    .filter(([field, value]) => typeof value === "string" && value.trim() && (!names || names.includes(field)))
    .map(([field, value]) => ({ field, text: value.trim(), kind: kindOf(field) }));
  const numbers = typed.filter(isNumber);
  const values = await readNumbers(numbers.map((each) => ({ ...each, kind: NUMBERS[each.kind] })));
  numbers.forEach((each, place) => (each.text = values[place]));
  const body = new FormData();
  for (const { field, text, kind } of typed) body.append(field, kind === "columns" ? quoted(text) : text);
  if (!names) {
    const unfinished = controls("[type=date][name]").find((each) => each.validity.badInput);
    if (unfinished) throw new Refusal("Finish the date, or clear it.", unfinished.name);
    for (const [title, value] of exclusions()) body.append("exclude", `${quoted(title)}=${quoted(value)}`);
    // Or the reader would guess again what the user has just taken away.
    for (const title of proposed) if (!used().includes(title)) body.append("ignore", quoted(title));
    files = { ...files, future: files.future ?? (await deliveriesFile()) };
  }
  for (const [name, file] of Object.entries(files)) if (file) body.append(name, file);
  return body;
}

/** What holds for one evening only. */
export function clearDates({ values }) {
  for (const each of controls("[type=date]")) each.value = "";
  clearDeliveries(values);
  offerWhatApplies();
}

export function clearErrors() {
  for (const message of controls(".error")) message.textContent = "";
  for (const control of controls("[aria-invalid]")) control.removeAttribute("aria-invalid");
}

function reveal(control) {
  for (let part = control; part; part = part.parentElement) if (part.matches("details")) part.open = true;
}

export function showError(error) {
  if (error.name === "AbortError") return;
  const named = error.field === "future" && !byId("deliveries").hidden ? "deliveries" : error.field;
  const place = error instanceof Refusal && byId(`${named}-error`);
  const field = place && !place.closest("[hidden]") ? named : "form";
  const message = byId(`${field}-error`);
  const control = field === "form" ? message : byId(field);
  message.textContent = explained(error);
  if (error.ignore) {
    message.append(" ", element("button", { type: "button", className: "link", onclick: () => ignore(error.ignore) }, `Ignore “${error.ignore}”`));
  }
  for (const each of [control, ...(error.also ?? []).map(byId)]) reveal(each);
  if (field !== "form") control.setAttribute("aria-invalid", "true");
  control.focus({ preventScroll: true });
  message.scrollIntoView({ block: "center" });
}
