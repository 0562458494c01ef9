// Requests to the server. The token is kept for this tab alone, and travels only in a header.

import { notice, setClock } from "./drawing.js";
import { currentLink, isGuest, linkSecret } from "./guests.js";

const SLOW_MS = 2000;
const PATIENCE_MS = 35_000; // by default, a gateway gives up on a write after 30 s
const slow = new Set();

export const token = {
  get: () => (isGuest() ? currentLink()?.token : sessionStorage.getItem("token")),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

// An RFC 9457 problem. Each fault has the steps of its path in the request, and a detail.
export class Problem extends Error {
  constructor({ status, detail, errors = [] }) {
    super(`${detail[0].toUpperCase()}${detail.slice(1)}.`);
    this.status = status;
    this.detail = detail;
    this.faults = errors.map(({ pointer, detail }) => ({ path: steps(pointer), detail }));
  }
}

function steps(pointer) {
  const unescaped = (step) => decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
  return pointer.split("/").slice(1).map(unescaped);
}

// Gives the answer's text, or what `read` makes of the response. With a body, it is a POST.
// A slow answer puts up a notice, unless the caller `isQuiet` because it shows a sign of its own.
export async function request(path, { signal, isQuiet, patienceMs = PATIENCE_MS, ...rest } = {}) {
  const late = new AbortController();
  const tell = () => notice("slow", slow.size ? "The server is slow to answer. Still waiting…" : "");
  const timers = [
    setTimeout(() => isQuiet || tell(slow.add(late)), SLOW_MS),
    setTimeout(() => late.abort(), patienceMs),
  ];
  try {
    const answer = await exchange(path, AbortSignal.any([late.signal, signal ?? late.signal]), rest);
    signal?.throwIfAborted();
    return answer;
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof Problem) throw error;
    const cause = late.signal.aborted ? "did not answer in time" : "cannot be reached";
    throw new Problem({ detail: `the server ${cause}` });
  } finally {
    timers.forEach((timer) => clearTimeout(timer));
    tell(slow.delete(late));
  }
}

async function exchange(path, signal, { body, bearer = token.get(), read = (r) => r.text() }) {
  const headers = bearer ? { Authorization: `Bearer ${bearer}` } : {};
  if (isGuest()) headers["Comity-Link-Secret"] = linkSecret();
  if (body) headers["Content-Type"] = "application/json";
  const method = body ? "POST" : "GET";
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
  setClock(response.headers.get("Date"));
  if (response.ok) return read(response);
  if (response.status === 401 && bearer === token.get()) dispatchEvent(new Event("tokenrefused"));
  const isProblem = response.headers.get("Content-Type") === "application/problem+json";
  const detail = `the server answered with status ${response.status}`;
  throw new Problem(isProblem ? await response.json() : { status: response.status, detail });
}

// The lines of a response that arrives bit by bit. `arrived` is called for each piece.
export async function* linesOf(body, arrived = () => {}) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    arrived();
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    yield* lines;
  }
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
