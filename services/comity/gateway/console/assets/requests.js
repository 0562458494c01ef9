// Requests to the server. The token is kept for this tab alone, and travels only in a header.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.clear(), // drafts too, as the next caller must not see them
};

// An RFC 9457 problem. Each fault has the steps of its path in the request, and a detail.
export class Problem extends Error {
  constructor({ status, detail, errors = [] }) {
    super(`${detail[0].toUpperCase()}${detail.slice(1)}.`);
    this.status = status;
    this.faults = errors.map(({ pointer, detail }) => ({ path: steps(pointer), detail }));
  }
}

function steps(pointer) {
  const unescaped = (step) => decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
  return pointer.split("/").slice(1).map(unescaped);
}

// With a body, it is a POST.
export async function request(path, { body, signal, bearer = token.get() } = {}) {
  const headers = bearer ? { Authorization: `Bearer ${bearer}` } : {};
  if (body) headers["Content-Type"] = "application/json";
  const method = body ? "POST" : "GET";
  let response;
  try {
    response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
  } catch {
    signal?.throwIfAborted();
    throw new Problem({ detail: "the server cannot be reached" });
  }
  if (response.ok) return response;
  if (response.status === 401 && bearer === token.get()) dispatchEvent(new Event("tokenrefused"));
  const isProblem = response.headers.get("Content-Type") === "application/problem+json";
  const detail = `the server answered with status ${response.status}`;
  throw new Problem(isProblem ? await response.json() : { status: response.status, detail });
}

export async function html(path, options) {
  const text = await (await request(path, options)).text();
  options.signal.throwIfAborted();
  return text;
}

export const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

// Calls that come while `work` runs become one more run, so the last call is never lost.
export function oneAtATime(work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}
