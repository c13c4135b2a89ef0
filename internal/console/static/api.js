/** Moves the token from the URL to sessionStorage. Unlike a cookie, another page cannot make the browser send it. */
export function logIn() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", "#/");
  }
}

export class UnauthorizedError extends Error {}

/**
 * Calls an operation of the admin API.
 * @param {string} operation
 * @param {object} [request]
 * @returns {Promise<any>}
 */
export async function callAPI(operation, request = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`api/${operation}`, { method: "POST", headers, body: JSON.stringify(request) });
  const reply = parseJSON(await response.text());
  if (!response.ok) throw response.status === 401 ? new UnauthorizedError() : new Error(reply.detail);
  return reply;
}

/**
 * Reads JSON, and keeps the digits of a number that is too long for JavaScript.
 * @param {string} text
 */
export function parseJSON(text) {
  const { rawJSON } = /** @type {{rawJSON?: (text: string) => unknown}} */ (JSON);
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const preserveDigits = (_, value, context) =>
    typeof value === "number" && rawJSON && context && context.source.length > 15 && String(value) !== context.source ? rawJSON(context.source) : value;
  return JSON.parse(text, preserveDigits);
}
