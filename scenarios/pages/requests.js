// Requests to the server. Each ends quickly, so that any number of tabs can share its connections.

const PATIENCE_MS = 10_000;
const REFUSALS = {
  401: "That is not the token.",
  403: "That token is held to one profile, and cannot open this page.",
};

class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Gives the answer's JSON. An error's message is fit to show. */
export async function request(path, token, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const options = { headers, signal: AbortSignal.timeout(PATIENCE_MS) };
  if (body) Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.ok || response.status >= 500) throw new Error("The server does not answer.");
  throw new Refused(response.status, REFUSALS[response.status] ?? `The server refused: ${answer?.error ?? response.status}.`);
}
