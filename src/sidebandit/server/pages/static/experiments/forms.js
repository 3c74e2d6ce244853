// Forms that call the service. Nothing reloads them, so they keep their values, and a refusal stands beside its field.

import { readNumbers } from "../numbers.js";
import { Refusal, explained, request } from "../service.js";

export async function send(method, url, body) {
  const json = { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  return (await request(url, { method, ...(body instanceof FormData ? { body } : json) })).json();
}

export const fieldsOf = (form) => [...form.querySelectorAll("[data-kind]")].filter((each) => !each.closest("[hidden]"));

const NUMBER_KINDS = { number: "number", amount: "number", count: "count", share: "share" };

/** A feature may be a word or a number, and the service knows no decimal comma. */
function numberKindOf({ dataset, value }) {
  return dataset.kind === "feature" && /^[-+−]?[\d.]*\d,\d+$/.test(value.trim()) ? "number" : NUMBER_KINDS[dataset.kind];
}

/** One on each line, or all on one. */
function namesIn(field) {
  const lines = parts(field.value, /[,;]?[ \t]*(?:\n|$)/);
  const names = lines.length > 1 ? lines : parts(field.value, field.value.includes(";") ? ";" : ",");
  if (names.length < 2) throw new Refusal("Give two or more, one on each line.", field);
  if (lines.length === 1 && /\d,\d/.test(field.value) && !field.value.includes(";")) {
    throw new Refusal("A comma could part two actions or belong to a number. Give one on each line.", field);
  }
  return names;
}

const parts = (text, separator) => text.split(separator).map((each) => each.trim()).filter(Boolean);
const READERS = {
  text: (field) => (field.options ? field.value : field.value.trim()),
  feature: (field) => field.value.trim(),
  date: (field) => field.value,
  flag: () => true,
  list: (field) => parts(field.value, ","),
  lines: namesIn,
  file: (field) => field.files[0],
};

// The filled fields of a group, by name. Those in no group are the form's own.
export async function valuesOf(form, group) {
  const fields = fieldsOf(form).filter((each) => each.dataset.group === group);
  const lacking = fields.find((each) => each.required && !each.value.trim());
  const unfinished = fields.find((each) => each.validity.badInput);
  if (unfinished) throw new Refusal("Finish the date, or clear it.", unfinished);
  if (lacking) throw new Refusal(lacking.type === "file" ? "Choose a file." : "Fill this in.", lacking);
  const filled = fields.filter((each) => each.value.trim());
  const numeric = filled.filter(numberKindOf);
  const numbers = await readNumbers(numeric.map((field) => ({ text: field.value, kind: numberKindOf(field), field })));
  const valueOf = (field) => (numeric.includes(field) ? numbers[numeric.indexOf(field)] : READERS[field.dataset.kind](field));
  return Object.fromEntries(filled.map((each) => [each.dataset.name, valueOf(each)]));
}

const fieldNamed = (form, name) => fieldsOf(form).find((each) => !each.dataset.group && each.dataset.name === name);

/** A part of a message: text, or a field, which goes by its label. */
function inWords(form, part) {
  if (typeof part === "string") return part;
  if (!part.is_shown) return "";
  const field = fieldNamed(form, part.field);
  const label = `“${field?.labels[0].textContent ?? part.field.replaceAll("_", " ")}”`;
  if (part.value === null || part.value === true) return label;
  const option = [...(field?.options ?? [])].find((each) => each.value === part.value);
  return `${label} to “${option?.textContent ?? part.value}”`;
}

function fieldAtFault(form, refusal) {
  if (refusal.field !== undefined) return refusal.field;
  const feature = fieldsOf(form).find((each) => each.dataset.group === "context" && refusal.message.includes(`feature '${each.dataset.name}'`));
  const named = (refusal.parts ?? []).map((part) => fieldNamed(form, part.field)).filter(Boolean);
  return feature ?? named.find((each) => !each.value) ?? named[0] ?? fieldsOf(form).find((each) => "fallback" in each.dataset);
}

function show(form, refusal) {
  const message = refusal.parts?.map((part) => inWords(form, part)).join("") ?? refusal.message;
  const field = fieldAtFault(form, refusal);
  (field?.parentElement.querySelector(".error") ?? form.querySelector(".general")).textContent = message;
  if (!field) return;
  field.closest("details")?.setAttribute("open", "");
  field.ariaInvalid = "true";
  field.focus();
}

// One piece of work at a time for each form.
export async function attempt(form, work) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  for (const error of form.querySelectorAll(".error")) error.textContent = "";
  for (const field of form.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
  try {
    await work();
  } catch (error) {
    show(form, error instanceof Refusal ? error : new Refusal(explained(error), null));
  } finally {
    form.ariaBusy = null;
  }
}

// The listeners are the document's, since forms are replaced.
export function onSubmit(id, work) {
  document.addEventListener("submit", (event) => {
    if (event.target.id !== id) return;
    event.preventDefault();
    attempt(event.target, () => work(event.target, event.submitter));
  });
}

export function showWhatApplies() {
  for (const { form, value } of document.querySelectorAll("[data-switch]:checked")) {
    for (const part of form.querySelectorAll("[data-only]")) part.hidden = !part.dataset.only.split(" ").includes(value);
  }
}

document.addEventListener("change", showWhatApplies);
// A reply can come amid a double click. Its second half must not take the focus, or press what is now in the button's place.
let beganOnButton = false;
for (const type of ["mousedown", "click"]) {
  document.addEventListener(type, (event) => {
    if (event.detail === 1) beganOnButton = Boolean(event.target.closest("button"));
    else if (event.detail > 1 && beganOnButton) event.preventDefault();
  });
}
showWhatApplies();
