// Follows the caller's events. EventSource cannot send a token, so this reads the stream itself.

import { notice } from "./drawing.js";
import { linesOf, oneAtATime, pause, request } from "./requests.js";

const RETRY_MS = 2000;
const BETWEEN_UPDATES_MS = 250;
const ASKING_MS = 2000;
const CLICK_MS = 400;
const SILENCE_MS = 20_000; // the gateway pings every 15 s

// Runs `update` whenever the negotiation changes, until it has `ended`. Gives a way to run it now.
export function keepLive(id, update, signal, ended = signal) {
  const refresh = refresher(update, signal);
  follow(id, refresh, AbortSignal.any([signal, ended]));
  return refresh;
}

// The same by the clock, for a page with too many events to follow.
export function keepAsking(update, signal) {
  const refresh = refresher(update, signal);
  const timer = setInterval(() => document.hidden || refresh(), ASKING_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  return refresh;
}

function refresher(update, signal) {
  const refresh = oneAtATime(async () => {
    const started = performance.now();
    try {
      await update();
      notice("page", "");
      // A page that is slow to draw, such as a search of a long history, must leave time for others.
      await pause(Math.max(BETWEEN_UPDATES_MS, Math.min(performance.now() - started, 5000)));
    } catch (problem) {
      if (signal.aborted) return;
      notice("page", `${problem.message} This page may be out of date. Trying again…`);
      await pause(RETRY_MS);
      refresh();
    }
  });
  return refresh;
}

// A click is lost if its link is replaced between the press and the release.
export async function afterAnyClick(page, signal) {
  if (page.matches(":active")) await pause(CLICK_MS);
  signal.throwIfAborted();
}

// Calls `changed` for each event of the negotiation, or of any if `id` is empty, and on each
// connection, since the page may have fallen behind while there was none.
async function follow(id, changed, signal) {
  signal.addEventListener("abort", () => notice("stream", ""));
  while (!signal.aborted) {
    // A browser allows six connections to a server, so a hidden tab gives up its own.
    const connection = new AbortController();
    const either = AbortSignal.any([signal, connection.signal]);
    document.addEventListener("visibilitychange", () => connection.abort(), { signal: either });
    if (document.hidden) {
      await new Promise((wake) => either.addEventListener("abort", wake));
      continue;
    }
    try {
      for await (const { negotiation } of events(either, () => connection.abort())) {
        notice("stream", "");
        if (!id || negotiation === undefined || negotiation === id) changed();
      }
    } catch {
      if (either.aborted) continue;
      notice("stream", "The connection is lost, so this page may be out of date. Trying again…");
    }
    await pause(RETRY_MS);
    connection.abort();
  }
}

// A connection can die with no error, so `silent` is called when even the pings stop.
async function* events(signal, silent) {
  const body = await request("v1/events", { signal, read: (response) => response.body });
  let timer;
  function listen() {
    clearTimeout(timer);
    timer = setTimeout(silent, SILENCE_MS);
  }
  listen();
  try {
    for await (const line of linesOf(body, listen)) {
      if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
    }
  } finally {
    clearTimeout(timer);
  }
}
