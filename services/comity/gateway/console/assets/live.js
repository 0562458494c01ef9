// Follows the caller's events. EventSource cannot send a token, so this reads the stream itself.

import { notice } from "./drawing.js";
import { pause, request } from "./requests.js";

const RETRY_MS = 2000;

// Calls `changed` for each event of the negotiation, or of any if `id` is empty, and on each
// connection, since the page may have fallen behind while there was none.
export async function follow(id, changed, signal) {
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
      for await (const { negotiation } of events(either)) {
        if (!id || negotiation === undefined || negotiation === id) changed();
      }
    } catch {
      if (either.aborted) continue;
      notice("The connection is lost, so this page may be out of date. Trying again…");
    }
    await pause(RETRY_MS);
    connection.abort();
  }
}

async function* events(signal) {
  const response = await request("v1/events", { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}
