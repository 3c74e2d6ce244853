// Numbers as people type them: with a decimal point or comma, marks between thousands, or a currency's sign.

import { Refusal } from "./service.js";

const PLAIN = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
const GROUPED = /^[-+]?[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?$/;
// Few write 1.200 for 1.2. Where the comma is the decimal mark, 1.234 may be a whole number too.
const UNCLEAR = (0.5).toLocaleString().includes(",") ? /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/ : /^[-+]?[1-9]\d{0,2}(,\d{3}|\.\d\d0)$/;

/** NaN for what is no number. One that could be read in two ways is refused, beside `field`. */
export function numberOf(text, field) {
  let bare = text.replace(/^[\s\p{Sc}]+|[\s\p{Sc}]+$/gu, "").replace("−", "-");
  if (UNCLEAR.test(bare)) {
    const fraction = String(Number(bare.replace(",", ".")));
    throw new Refusal(`Write ${bare} as ${bare.replace(/[.,]/, "")} or as ${UNCLEAR.test(fraction) ? `${fraction}0` : fraction}.`, field);
  }
  const grouped = !PLAIN.test(bare) && GROUPED.exec(bare);
  if (grouped) bare = bare.replaceAll(grouped[1], "");
  return PLAIN.test(bare) ? Number(bare.replace(",", ".")) : NaN;
}

export function readNumber(text, field) {
  const number = numberOf(text, field);
  if (!Number.isFinite(number)) throw new Refusal("Write a number, such as 12 or 0.4.", field);
  return number;
}

export function readCount(text, field) {
  const number = readNumber(text, field);
  if (!Number.isInteger(number)) throw new Refusal("Write a whole number.", field);
  return number;
}

/** 0.05 or 5%. */
export function readShare(text, field) {
  const isPercent = text.trim().endsWith("%");
  const share = isPercent ? Number((readNumber(text.trim().slice(0, -1), field) / 100).toPrecision(12)) : readNumber(text, field);
  if (share >= 0 && share < 1) return share;
  const meant = !isPercent && share > 1 && share < 100 ? share : 95;
  throw new Refusal(`Write a share between 0 and 1, such as ${Number((meant / 100).toPrecision(12))}, or a percentage, such as ${meant}%.`, field);
}
