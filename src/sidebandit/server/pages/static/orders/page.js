// From a dropped file to its orders, their download and the backtest.

import { onSubmit, send, valuesOf } from "../experiments/forms.js";
import { checkUnchanged, copied, droppedFile, hasFiles } from "../files.js";
import { Refusal, explained, request } from "../service.js";
import { addressOf, listShops, once } from "../shops/shops.js";
import { TO_OPEN, clearDates, clearErrors, fill, filledIn, form, offerWhatApplies, showError, showFile, showFirstRows } from "./form.js";
import { byId, element, post, showing, work } from "./parts.js";
import { showSheet } from "./sheet.js";

const NEAR = 24; // pixels
const files = { file: null, future: null }; // copies, to send
const originals = { file: null, future: null }; // to notice that one was saved again
let held = {}; // the preview of the file whose settings the form holds
let planned = null; // the request behind the orders on show
let running = new AbortController();

/** Stop whatever is under way; the server then stops too. */
function startAfresh() {
  running.abort();
  running = new AbortController();
  clearErrors();
  byId("results").hidden = true;
  return running.signal;
}

async function keep(file, field) {
  byId(field).value = ""; // or choosing the same one again, once it is mended, would be no change
  files[field] = file && (await copied(file, field));
  originals[field] = file;
}

async function take(file, defaults) {
  await keep(file, "file");
  byId("simulated").hidden = true;
  await preview([], defaults);
}

async function preview(fields, defaults = {}) {
  const signal = startAfresh();
  const body = await filledIn({ file: files.file }, fields);
  showFile(files.file.name);
  byId("go").hidden = byId("understood").hidden = true;
  if (!fields.length) byId("settings").hidden = true;
  let seen;
  try {
    seen = await showing(byId("working"), "Reading the file…", (bar) => work("orders/preview", body, signal, bar));
  } catch (error) {
    if (TO_OPEN.includes(error.field)) byId("settings").hidden = false;
    byId("summary").textContent = "Settings";
    throw error;
  }
  if (layoutOf(seen) !== layoutOf(held)) {
    fill({ ...seen, options: { ...seen.options, ...defaults } });
    await setFuture(null);
  }
  for (const name of TO_OPEN) byId(name).value = seen.options[name] ?? "";
  if (seen.row_count !== held.row_count) clearDates(seen); // they were for another day
  held = seen;
  showFile(files.file.name, seen.row_count);
  showFirstRows(seen);
  byId("settings").open = true; // the values that stayed may be another business's
  summarise();
  byId("go").hidden = byId("understood").hidden = byId("settings").hidden = false;
  byId("summary").focus();
}

const layoutOf = ({ columns }) => JSON.stringify(columns?.toSorted());

function inWords(options) {
  const names = { price: "price", cost: "cost", salvage: "leftover", service_level: "service level", lead_time: "lead time", shelf_life: "shelf life", sheet: "sheet" };
  const given = Object.keys(names).filter((name) => options[name]);
  const written = (value) => (held.columns.includes(value) ? "from the file" : value);
  return given.map((name) => `${names[name]} ${written(options[name])}`).join(", ");
}

function summarise() {
  const given = inWords(Object.fromEntries(new FormData(form)));
  byId("summary").textContent = given && !byId("settings").open ? `Settings: ${given}` : "Settings";
}

async function setFuture(file) {
  await keep(file, "future");
  byId("future-name").textContent = file ? file.name : "";
  byId("future-error").textContent = "";
  byId("no-future").hidden = !file;
  byId("stale").hidden = false;
  if (file) byId("coming").open = true;
  offerWhatApplies();
}

async function plan() {
  if (byId("go").hidden) return;
  const signal = startAfresh();
  for (const [field, file] of Object.entries(originals)) if (file) await checkUnchanged(file, field);
  const body = await filledIn(files);
  signal.throwIfAborted();
  byId("stale").hidden = true;
  const sheet = await showing(byId("working"), "Working out the orders…", (bar) => work("orders/plan", body, signal, bar));
  planned = body;
  byId("download-error").textContent = "";
  byId("settings").open = byId("results").hidden = false;
  summarise();
  showSheet(sheet);
  byId("headline").focus({ preventScroll: true });
  byId("results").scrollIntoView();
  await backtest(body, signal);
}

async function backtest(body, signal) {
  const say = (lines) => byId("verdict").replaceChildren(...lines.map((line) => element("p", {}, line)));
  say([]);
  byId("backtest").hidden = true;
  try {
    const { verdict, details } = await showing(byId("testing"), "Trying the planner on your past days…", (bar) =>
      work("orders/backtest", body, signal, bar),
    );
    say(verdict);
    byId("backtest").lastElementChild.innerHTML = details; // the server's template has escaped it
    byId("backtest").hidden = false;
  } catch (error) {
    if (!signal.aborted) say([`That cannot be told yet. ${explained(error)}`]);
  }
}

async function download(format) {
  if (!byId("saving").hidden) return;
  const { signal } = running;
  planned.set("format", format);
  byId("download-error").textContent = "";
  try {
    const content = await showing(byId("saving"), "Writing the sheet…", async () =>
      (await post("api/plan", planned, signal)).blob(),
    );
    const link = element("a", { href: URL.createObjectURL(content), download: `orders.${format}` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (error) {
    if (!signal.aborted) byId("download-error").textContent = explained(error);
  }
}

function on(target, type, action) {
  target.addEventListener(type, async (event) => {
    try {
      await action(event);
    } catch (error) {
      showError(error);
    }
  });
}

on(byId("file"), "change", ({ target }) => target.files[0] && take(target.files[0]));
on(byId("future"), "change", ({ target }) => target.files[0] && setFuture(target.files[0]));
on(byId("no-future"), "click", async () => {
  await setFuture(null);
  byId("future").focus();
});
onSubmit("keep", async (keeping) => {
  const { name } = await valuesOf(keeping);
  if (!byId("stale").hidden) throw new Refusal("The settings have changed. Get the orders again first.", null);
  const body = new FormData();
  for (const [field, value] of planned) if (!["format", "days", "start"].includes(field)) body.append(field, value);
  body.append("name", name);
  const made = await once(`shop ${name}`, (key) => {
    body.append("key", key);
    return send("POST", "api/shops", body);
  });
  location.assign(addressOf(made.name, planned.has("days") ? { days: planned.get("days") } : {}));
});
const sample = async (name) => new File([await (await request(`orders/sample.csv?name=${name}`)).blob()], `${name}.csv`);
on(byId("sample"), "click", async () => take(await sample("bakery"), { price: "1", cost: "0.4" }));
on(byId("grocer"), "click", async () => {
  await take(await sample("grocer"));
  await setFuture(await sample("grocer_coming"));
  byId("simulated").hidden = false;
});
on(form, "input", () => {
  byId("stale").hidden = false;
  offerWhatApplies();
});
for (const name of TO_OPEN) on(byId(name), "change", () => preview(TO_OPEN));
on(form, "submit", (event) => {
  event.preventDefault();
  return plan();
});
for (const button of document.querySelectorAll("[data-format]")) on(button, "click", () => download(button.dataset.format));

listShops().catch(() => {}); // orders need no database

/** A file may land anywhere. It is the sales, unless it lands on the part for the coming days, or beside that while it is open. */
function fieldUnder({ target, clientY }) {
  const { top, bottom } = byId("go").getBoundingClientRect();
  const isBeside = byId("go").contains(target) || (top - NEAR < clientY && clientY < bottom + NEAR && !byId("drop").contains(target));
  return byId("coming").contains(target) || (byId("coming").open && !byId("go").hidden && isBeside) ? "future" : "file";
}

function highlight(field) {
  byId("drop").classList.toggle("over", field === "file");
  byId("future-drop").classList.toggle("over", field === "future");
}

on(document, "dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  highlight(fieldUnder(event));
});
on(document, "dragleave", () => highlight(null));
on(document, "drop", (event) => {
  highlight(null);
  if (!hasFiles(event)) return;
  event.preventDefault();
  const field = fieldUnder(event);
  const file = droppedFile(event, field);
  return file && (field === "future" ? setFuture(file) : take(file));
});
