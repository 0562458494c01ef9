// What the tab keeps for a caller: what was typed, and moves that are not confirmed. It outlasts a token,
// and another caller in the same tab is shown none of it.

import { notice } from "./drawing.js";

let owner = null;

const prefix = (kind = "") => `${JSON.stringify(owner)} ${kind}`;

// Two links may be in one name.
export const keepFor = (caller) => (owner = caller.negotiation ? [caller.agent, caller.negotiation] : (caller.agent ?? ""));

export const kept = {
  get: (key) => JSON.parse(sessionStorage.getItem(prefix(key))),
  set(key, value) {
    try {
      sessionStorage.setItem(prefix(key), JSON.stringify(value));
      notice("storage", "");
    } catch {
      notice("storage", "This tab has no room to keep what you type, so do not leave this page.");
    }
  },
  forget: (key) => sessionStorage.removeItem(prefix(key)),
  keys: (kind) =>
    Object.keys(sessionStorage)
      .filter((key) => key.startsWith(prefix(kind)))
      .map((key) => key.slice(prefix().length))
      .sort(),
};
