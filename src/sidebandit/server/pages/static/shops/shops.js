// What the orders page needs of shops, too.

import { send } from "../experiments/forms.js";
import { byId, element } from "../orders/parts.js";

const unanswered = new Map(); // the keys of writes that may or may not have been stored

export const addressOf = (name, query = {}) => `shops?${new URLSearchParams({ name, ...query })}`;

/** Run `write(key)`. If its reply is lost, the next try of the same `what` has the same key, and so counts once. */
export async function once(what, write) {
  const key = unanswered.get(what) ?? crypto.getRandomValues(new Uint32Array(4)).join("-"); // randomUUID needs TLS
  unanswered.set(what, key);
  try {
    const reply = await write(key);
    unanswered.delete(what);
    return reply;
  } catch (error) {
    if (error.status < 500) unanswered.delete(what);
    throw error;
  }
}

export async function listShops() {
  const { shops } = await send("GET", "api/shops");
  byId("shops").replaceChildren(...shops.map((name) => element("li", {}, element("a", { href: addressOf(name) }, name))));
  byId("your-shops").hidden = !shops.length;
}
