import { Refusal } from "../service.js";
import { fieldsOf, onSubmit, send, valuesOf } from "./forms.js";
import { historyBody, takeDrops } from "./history.js";
import { leaveFor } from "./notices.js";

const file = document.getElementById("create-file");
takeDrops(file);

async function create(experiment, history) {
  if (!Object.keys(history).length) return send("POST", "api/experiments", experiment);
  if (!history.file) throw new Refusal("Choose the file, or clear what you said of its columns.", file);
  const body = await historyBody(file, { ...history, experiment: JSON.stringify(experiment) });
  return send("POST", "api/experiments/from-history", body);
}

onSubmit("create", async (form) => {
  const scenario = form.elements.scenario.value;
  const levels = document.getElementById("create-levels");
  levels.required = !file.value;
  file.toggleAttribute("data-fallback", Boolean(file.value));
  const experiment = scenario === "actions" ? {} : { scenario };
  const history = {};
  const ofHistory = new Set(fieldsOf(document.getElementById("history")).map((each) => each.dataset.name));
  for (const [name, value] of Object.entries(await valuesOf(form))) (ofHistory.has(name) ? history : experiment)[name] = value;
  const { name, rows, notes } = await create(experiment, history);
  const notice = history.file ? [`Rows from ${history.file.name}: ${rows}.`, ...notes] : [];
  await leaveFor(`experiments?${new URLSearchParams({ name })}`, notice.join("\n"));
});
