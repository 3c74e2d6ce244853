// Calls to the server, and what to tell the user when one fails. Addresses are relative, so a proxy may add a prefix.

export class Refusal extends Error {
  // `field` is null if none is at fault, and undefined if the message must tell.
  constructor(message, field, status) {
    super(message);
    Object.assign(this, { field, status });
  }
}

/** The reply, if all went well. Only a request that gets none at all is blamed on the connection. */
export async function request(url, options = {}) {
  let reply;
  try {
    reply = await fetch(url, { ...options, headers: { Accept: "application/json", "Sidebandit-Front": "page", ...options.headers } });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Refusal("The server did not answer. Check that it is running, and try again.", null);
  }
  if (reply.status === 401 || reply.redirected) throw new Refusal("You are logged out. Log in from another tab, and try again.", null);
  if (reply.ok) return reply;
  const fault = await reply.json().catch(() => ({}));
  const message = fault.error ?? `The server failed (error ${reply.status}). Try again; its log may have the cause.`;
  throw Object.assign(new Refusal(message, reply.status < 500 ? undefined : null, reply.status), { parts: fault.parts });
}

export function explained(error) {
  if (error instanceof Refusal) return error.message;
  console.error(error);
  return "The server's reply was cut short or could not be shown. Load the page again, and try once more.";
}
