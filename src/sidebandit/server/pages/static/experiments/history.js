// A file of past rounds, for a new experiment or for an import.

import { copied, droppedFile, hasFiles } from "../files.js";
import { attempt } from "./forms.js";

export async function historyBody(field, { file, ...options }) {
  const body = new FormData();
  body.append("file", await copied(file, field));
  for (const [name, value] of Object.entries(options)) for (const each of [value].flat()) body.append(name, each);
  return body;
}

/** A file may land anywhere on the page. Left alone, the browser would open it in the page's place. */
export function takeDrops(field) {
  document.addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    attempt(field.form, () => {
      if (droppedFile(event, field)) field.files = event.dataTransfer.files;
      field.closest("details")?.setAttribute("open", "");
      field.focus();
    });
  });
}
