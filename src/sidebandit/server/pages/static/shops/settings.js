// The options of the shop's plans. Only those that were changed are sent.

import { onSubmit, valuesOf } from "../experiments/forms.js";
import { readNumbers } from "../numbers.js";
import { byId, quoted } from "../orders/parts.js";
import { Refusal } from "../service.js";
import { name, read, remove, saving, start, write } from "./frame.js";

const AMOUNTS = ["price", "cost", "salvage"];
const fields = [...byId("settings").querySelectorAll("[data-kind]")];
let options, version;

const title = (text) => (/[",]/.test(text) ? quoted(text) : text);
const written = (value) => (Array.isArray(value) ? value.map(title).join(",") : String(value === false ? "" : (value ?? "")));
const isChanged = (field) => field.value.trim() !== written(options[field.dataset.name]);

async function show() {
  const typed = options ? fields.filter(isChanged) : []; // after a conflict, they stay
  ({ options, version } = await read());
  options.exclude = options.exclude.join("; ");
  for (const field of fields) if (!typed.includes(field)) field.value = written(options[field.dataset.name]);
}

async function valueOf(field) {
  const text = field.value.trim();
  const kind = AMOUNTS.includes(field.dataset.name) ? "number-or-name" : field.dataset.kind;
  if (text && kind !== "text") return String(await readNumbers([{ text, kind, field }]));
  return text && field.dataset.name === "exclude" ? text.split(";").map((each) => each.trim()) : text || null;
}

onSubmit("settings", async () => {
  byId("saved").textContent = "";
  const changed = fields.filter(isChanged);
  const given = {};
  for (const field of changed) given[field.dataset.name] = await valueOf(field);
  if (!changed.length) return;
  await saving(async () => {
    await write("PATCH", "settings", { options: given, seen: version });
    options = null;
  });
  byId("saved").textContent = "Saved.";
});

onSubmit("delete", async (form) => {
  if ((await valuesOf(form)).name !== name.trim()) throw new Refusal(`To delete it, type ${name}.`, byId("delete-name"));
  await remove();
  location.replace("shops");
});

start(show);
