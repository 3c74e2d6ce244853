// Forms that call the service. Nothing reloads them, so they keep their values, and a refusal stands beside its field.

import { readCount, readNumber, readShare } from "../numbers.js";
import { Refusal, explained, request } from "../service.js";

export async function send(method, url, body) {
  const json = { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  return (await request(url, { method, ...(body instanceof FormData ? { body } : json) })).json();
}

export const fieldsOf = (form) => [...form.querySelectorAll("[data-kind]")].filter((each) => !each.closest("[hidden]"));

const numberIn = (field) => readNumber(field.value, field);

/** A feature may be a word or a number, and the service knows no decimal comma. */
export function featureIn(field) {
  const text = field.value.trim();
  return /^[-+−]?[\d.]*\d,\d+$/.test(text) ? String(readNumber(text, field)) : text;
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
  number: numberIn,
  amount: numberIn,
  count: (field) => readCount(field.value, field),
  share: (field) => readShare(field.value, field),
  feature: featureIn,
  date: (field) => field.value,
  flag: () => true,
  list: (field) => parts(field.value, ","),
  lines: namesIn,
  file: (field) => field.files[0],
};

// The filled fields of a group, by name. Those in no group are the form's own.
export function valuesOf(form, group) {
  const fields = fieldsOf(form).filter((each) => each.dataset.group === group);
  const lacking = fields.find((each) => each.required && !each.value.trim());
  const unfinished = fields.find((each) => each.validity.badInput);
  if (unfinished) throw new Refusal("Finish the date, or clear it.", unfinished);
  if (lacking) throw new Refusal(lacking.type === "file" ? "Choose a file." : "Fill this in.", lacking);
  const filled = fields.filter((each) => each.value.trim());
  return Object.fromEntries(filled.map((each) => [each.dataset.name, READERS[each.dataset.kind](each)]));
}

const ownFields = (form) => fieldsOf(form).filter((each) => !each.dataset.group);

// The service names a field in backticks, or before "is" at a message's start. The page names it by its label.
export function withLabels(form, text) {
  const named = [];
  const message = text.replace(/`(\w+)`|^([a-z_]+)(?= is )/g, (whole, quoted, first) => {
    const field = ownFields(form).find((each) => each.dataset.name === (quoted ?? first));
    if (field) named.push(field);
    return field ? `“${field.labels[0].textContent}”` : whole;
  });
  return { message, named };
}

// If no field is named, the one whose pattern comes first in the message is meant.
function show(form, refusal) {
  const { message, named } = withLabels(form, refusal.message);
  const place = (field) => (field.dataset.about ? message.search(new RegExp(field.dataset.about)) : -1);
  const matching = ownFields(form).filter((each) => place(each) >= 0).sort((a, b) => place(a) - place(b));
  const feature = fieldsOf(form).find((each) => each.dataset.group === "context" && message.includes(`feature '${each.dataset.name}'`));
  const field = refusal.field === undefined ? (feature ?? named.find((each) => !each.value) ?? named[0] ?? matching[0]) : refusal.field;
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
