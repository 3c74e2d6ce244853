import { onSubmit, send, valuesOf } from "./forms.js";

onSubmit("create", async (form) => {
  const scenario = form.elements.scenario.value;
  const values = await valuesOf(form);
  const { name } = await send("POST", "api/experiments", { ...values, ...(scenario !== "actions" && { scenario }) });
  location.assign(`experiments?${new URLSearchParams({ name })}`);
  await new Promise((resolve) => addEventListener("pagehide", resolve)); // busy until then
});
