// One experiment's page. The server renders it; after each change, the parts that changed are fetched again.

import { Refusal, explained, request } from "../service.js";
import { attempt, fieldsOf, onSubmit, send, showWhatApplies, valuesOf } from "./forms.js";
import { historyBody, takeDrops } from "./history.js";
import { takeNotice } from "./notices.js";

const byId = (id) => document.getElementById(id);
const api = byId("api").getAttribute("href");
const address = new URLSearchParams(location.search);
const name = address.get("name");
const judging = [...address].filter(([term]) => ["tolerance", "confidence", "context", "by"].includes(term));

async function fetchText(path, extra = {}) {
  const query = new URLSearchParams([["name", name], ...judging, ...Object.entries(extra)]);
  return (await request(`${path}?${query}`)).text();
}

const fetchPage = async (extra) => new DOMParser().parseFromString(await fetchText("experiments", extra), "text/html");

async function refresh(extra) {
  const page = await fetchPage(extra);
  for (const part of page.querySelectorAll("[data-live]")) byId(part.id).replaceWith(part);
  return page;
}

function takeTellForm(page) {
  byId("telling").replaceWith(page.getElementById("telling"));
  showWhatApplies();
  const form = byId("tell");
  ((form && fieldsOf(form).find((each) => each.checkVisibility())) ?? byId("telling")).focus();
}

// Drawing is slow, so changes that come meanwhile share the next drawing.
let drawingsWanted = 0;
async function draw() {
  if (drawingsWanted++) return;
  while (drawingsWanted) {
    drawingsWanted = 1;
    await Promise.all([fill("segments", "The best action for each value could not be found."), fill("figures", "The figures could not be drawn.")]);
    drawingsWanted--;
  }
}

async function fill(id, excuse) {
  const part = byId(id);
  if (!part) return;
  part.ariaBusy = "true";
  try {
    part.innerHTML = await fetchText(`experiments/${id}`); // the server's template has escaped it
  } catch (error) {
    part.textContent = `${excuse} ${explained(error)}`;
  }
  part.ariaBusy = null;
}

// The same key gets the same decision. It lasts until a moment after its answer, so a retry or a second tap counts once.
let key, keyTimer;
function renewKey() {
  clearTimeout(keyTimer);
  key = `page-${crypto.getRandomValues(new Uint32Array(4)).join(".")}`;
}
byId("ask").addEventListener("input", renewKey);

onSubmit("ask", async (form) => {
  clearTimeout(keyTimer);
  const asked = { key, context: await valuesOf(form, "context"), ...(await valuesOf(form)) };
  const { id, action } = await send("POST", `experiments/ask?${new URLSearchParams({ name })}`, asked);
  const page = await refresh({ decision: id });
  byId("asked").textContent = `Decision ${id}: choose ${action}.`;
  byId("told").textContent = "";
  takeTellForm(page);
  keyTimer = setTimeout(renewKey, 1000);
});

async function answerIn(form) {
  const answer = { ...(await valuesOf(form)), correct: "correct" in form.dataset };
  const way = form.querySelector("[data-switch]:checked")?.value;
  if (way) return way === "outcome" ? answer : { ...answer, [way]: true };
  const readings = await valuesOf(form, "readings");
  const nothing = byId("saw-nothing");
  if (nothing && nothing.checked === Object.keys(readings).length > 0) {
    throw new Refusal("Either give a result, or tick that none was seen.", fieldsOf(form)[0]);
  }
  return { ...answer, readings };
}

onSubmit("tell", async (form, button) => {
  const id = form.dataset.decision;
  const way = button?.name; // "expire" or "withdraw", in place of an answer
  await send("PUT", `${api}/decisions/${id}`, way ? { [way]: true } : await answerIn(form)).catch(async (refusal) => {
    if (refusal.status !== 409 || refusal.parts?.some((part) => part.field === "date")) throw refusal;
    await refresh({ decision: id });
    throw new Refusal(`Decision ${id} got another answer meanwhile. To replace that, correct it in the table below.`, null);
  });
  const page = await refresh();
  renewKey();
  byId("ask-key").value = byId("ask-date").value = "";
  byId("asked").textContent = "";
  const done = { expire: "has expired", withdraw: "has no answer any more" }[way];
  byId("told").textContent = `Decision ${id} ${done ?? ("correct" in form.dataset ? "is corrected" : "is recorded")}.`;
  takeTellForm(page);
  if (!byId("tell")) byId("ask").querySelector("input, button").focus();
  draw();
});

async function choose(decision) {
  takeTellForm(await fetchPage({ decision }));
  byId("told").textContent = "";
}
onSubmit("find", async (form) => choose((await valuesOf(form)).decision));

// Another action shows other results.
document.addEventListener("change", ({ target }) => {
  if (target.id !== "tell-played" || !byId("readings")) return;
  const form = target.form;
  attempt(form, async () => {
    const page = await fetchPage({ decision: form.dataset.decision, played: target.value });
    const typed = new Map([...byId("readings").querySelectorAll("[data-group]")].map((each) => [each.dataset.name, each.value]));
    for (const field of page.querySelectorAll("#readings [data-group]")) field.value = typed.get(field.dataset.name) ?? field.value;
    byId("readings").replaceWith(page.getElementById("readings"));
  });
});

onSubmit("judge", async (form) => {
  const features = fieldsOf(form).filter((each) => each.dataset.group);
  const known = new Map(Object.entries(await valuesOf(form, "context")));
  const context = known.size ? features.map(({ dataset }) => ["context", `${dataset.name}=${known.get(dataset.name) ?? ""}`]) : [];
  const wanted = [...Object.entries(await valuesOf(form)), ...context];
  await request(`${api}?${new URLSearchParams(wanted)}`);
  const feature = judging.filter(([term]) => term === "by");
  location.assign(`experiments?${new URLSearchParams([["name", name], ...wanted, ...feature])}`); // so that Reload and Back work
});

async function showImport(lines) {
  await refresh();
  byId("imported").textContent = lines.join("\n");
  draw();
}

onSubmit("import", async (form) => {
  byId("imported").textContent = "";
  const body = await historyBody(byId("import-file"), await valuesOf(form));
  const done = await send("POST", `${api}/imports`, body);
  await showImport([`Rows: ${done.new} new, ${done.known} known, ${done.changed} changed.`, ...done.notes]);
});

document.addEventListener("click", ({ target, defaultPrevented }) => {
  if (defaultPrevented) return;
  if (target.dataset.choose) attempt(byId("ask"), () => choose(target.dataset.choose));
  if (target.id === "undo" && confirm(`Take back the import of ${target.dataset.source}? You can import the file again.`)) {
    attempt(target.form, async () => showImport((await send("POST", `${api}/imports/undo`, { id: Number(target.dataset.import) })).notes));
  }
});

takeDrops(byId("import-file"));
byId("notice").textContent = takeNotice();
renewKey();
draw();
