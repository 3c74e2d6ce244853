// Files that are chosen or dropped.

import { Refusal } from "./service.js";

/** A browser will not send a file that was saved again after it was chosen, and reports that as a lost connection. */
export async function copied(file, field) {
  try {
    return new File([await file.arrayBuffer()], file.name);
  } catch (error) {
    if (error.name === "NotReadableError") throw changed(file, field);
    throw new Refusal(`${file.name} cannot be opened. Choose a file, not a folder.`, field);
  }
}

/** Refuse a file whose copy is out of date. One that was only moved or deleted is as it was. */
export async function checkUnchanged(file, field) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch (error) {
    if (error.name === "NotReadableError") throw changed(file, field);
  }
}

const changed = (file, field) => new Refusal(`${file.name} has changed since you chose it. Choose it again.`, field);

export const hasFiles = (event) => event.dataTransfer.types.includes("Files");

export function droppedFile({ dataTransfer }, field) {
  if (dataTransfer.files.length > 1) throw new Refusal("Drop one file at a time.", field);
  return dataTransfer.files[0];
}
