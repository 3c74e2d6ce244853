import { onSubmit, send, valuesOf } from "./experiments/forms.js";
import { copied } from "./files.js";

onSubmit("evaluate", async (form) => {
  const found = document.getElementById("found");
  found.replaceChildren();
  const body = new FormData();
  for (const [field, value] of Object.entries(await valuesOf(form))) {
    const given = value instanceof File ? await copied(value, document.getElementById(`evaluate-${field}`)) : value;
    for (const each of [given].flat()) body.append(field, each);
  }
  found.innerHTML = (await send("POST", "evaluate", body)).html; // the server's template has escaped it
  found.focus();
});
