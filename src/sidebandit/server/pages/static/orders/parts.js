// What the page's scripts share.

import { Refusal, request } from "../service.js";

export const byId = (id) => document.getElementById(id);

/** Children that are strings become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const amount = (value, digits = 6) => value.toLocaleString("en", { maximumFractionDigits: digits });
export const roughly = (value) => amount(value, value < 9.95 ? 1 : 0);
export const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
export const dayName = (date, parts = { weekday: "short", day: "numeric", month: "short" }) =>
  new Date(date).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });

export async function post(url, body, signal) {
  try {
    return await request(url, { method: "POST", body, signal });
  } catch (error) {
    throw error.status === 413 ? new Refusal("The file is too large. Zip it, or leave out its oldest rows.", "file") : error;
  }
}

/** Send a form, move the bar as the server reports, and return the result. */
export async function work(url, body, signal, bar) {
  const reader = (await post(url, body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const lines = piece.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines.map((text) => JSON.parse(text))) {
      if (line.error) throw Object.assign(new Refusal(line.error, line.field), { also: line.also, ignore: line.ignore });
      if (line.result) return line.result;
      if (line.progress) bar.value = line.progress;
    }
  }
  throw new Error("The reply was cut short.");
}

/** Show a box with some words and a bar while `task(bar)` runs. A later task may take the box over. */
export async function showing(box, words, task) {
  const bar = box.querySelector("progress");
  bar.removeAttribute("value");
  box.hidden = false;
  box.firstElementChild.textContent = words;
  box.task = task;
  try {
    return await task(bar);
  } finally {
    if (box.task === task) box.hidden = true;
  }
}
