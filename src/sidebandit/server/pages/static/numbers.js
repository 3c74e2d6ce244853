// Numbers as people type them: with a decimal point or comma, marks between thousands, or a currency's sign.

import { Refusal, request } from "./service.js";

/** The value of each `{ text, kind, field }`. The server reads them; the first that it refuses is thrown, beside its field. */
export async function readNumbers(typed) {
  if (!typed.length) return [];
  const decimal_mark = (0.5).toLocaleString().includes(",") ? "," : ".";
  const body = JSON.stringify({ numbers: typed.map(({ text, kind }) => ({ text, kind })), decimal_mark });
  const address = new URL("../numbers", import.meta.url); // however deep the page lies
  const reply = await request(address, { method: "POST", body, headers: { "Content-Type": "application/json" } });
  return (await reply.json()).map(({ value, error }, place) => {
    if (error) throw new Refusal(error, typed[place].field);
    return value;
  });
}
