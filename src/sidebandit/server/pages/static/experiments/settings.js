// Correcting an experiment's prices, renaming it and deleting it.

import { Refusal } from "../service.js";
import { fieldsOf, onSubmit, send, valuesOf } from "./forms.js";
import { leaveFor } from "./notices.js";

const byId = (id) => document.getElementById(id);
const { api, list, name, id } = byId("settings").dataset;

// Only what was changed is sent, so that another's correction of another price stands.
onSubmit("prices", async (form) => {
  byId("priced").textContent = "";
  const values = await valuesOf(form);
  const changed = fieldsOf(form).filter((each) => each.value !== each.defaultValue);
  if (!changed.length) throw new Refusal("Change a price first.", null);
  const { prices, notes } = await send("POST", `${api}/prices`, Object.fromEntries(changed.map(({ dataset }) => [dataset.name, values[dataset.name]])));
  for (const field of fieldsOf(form)) {
    if (prices[field.dataset.name] !== values[field.dataset.name]) field.value = prices[field.dataset.name];
    field.defaultValue = field.value;
  }
  byId("priced").textContent = ["Saved. All rounds are now valued at these prices.", ...notes].join("\n");
});

onSubmit("rename", async (form) => {
  const renamed = await send("POST", `${api}/rename`, await valuesOf(form));
  await leaveFor(`${list}?${new URLSearchParams({ name: renamed.name })}`, `Renamed from “${name}”.`, { isGone: true });
});

byId("deleting").addEventListener("click", () => byId("confirming").showModal());
byId("keeping").addEventListener("click", () => byId("confirming").close());
onSubmit("delete", async () => {
  await send("DELETE", `${api}?${new URLSearchParams({ id })}`);
  await leaveFor(list, `“${name}” is deleted.`, { isGone: true });
});
