// Sends a person's moves. One that is not confirmed is shown on every page, through a reload too,
// until the negotiation shows that it was made or the person dismisses it.

import { request } from "./requests.js";
import { kept } from "./storage.js";

const MOVES = {
  join: ["Your Join", "It may still arrive. Then the playbook that you sent counts, and later changes do not."],
  decline: ["Your refusal", "The negotiation goes on until its page says that you declined."],
  withdraw: ["Your withdrawal", "You are still in, and bound by the result, until the negotiation’s page says that you withdrew."],
};
const sending = new Set();
let lastSeen = null;

const keyOf = (move, { opened, id }) => `move ${move} ${opened} ${id}`;

export const isUnconfirmed = (move, negotiation) => Boolean(kept.get(keyOf(move, negotiation)));

// Gives the problem, if there was one.
export async function send(move, negotiation, body) {
  const key = keyOf(move, negotiation);
  if (sending.has(key)) return;
  const record = { move, ...negotiation, cause: "The page was left before an answer came." };
  kept.set(key, record);
  sending.add(key);
  showUnconfirmed();
  try {
    const query = new URLSearchParams({ id: negotiation.id });
    await request(`console/negotiation/${move}?${query}`, { body, isQuiet: true });
    kept.forget(key);
  } catch (problem) {
    // A gateway that gave up waiting says more than a person needs, in a program's words.
    const cause = problem.status >= 500 ? "The service did not answer." : problem.message;
    kept.set(key, { ...record, cause, isRefused: problem.status < 500 });
    return problem;
  } finally {
    sending.delete(key);
    settle(...lastSeen);
  }
}

// Takes in what a negotiation's page, just drawn, says of the person's moves.
export function settle(negotiation, page) {
  lastSeen = [negotiation, page];
  for (const move of Object.keys(MOVES)) {
    const key = keyOf(move, negotiation);
    const record = kept.get(key);
    if (!record || sending.has(key)) continue;
    if ((move === "join" ? "joined" : "left") in page) kept.forget(key);
    else if (!("live" in page)) kept.set(key, { ...record, isTooLate: true });
  }
  showUnconfirmed();
}

function sentence(key, { move, cause, isRefused, isTooLate }) {
  const [subject, meaning] = MOVES[move];
  if (sending.has(key)) return `${subject} is being sent, and is not confirmed yet…`;
  if (isTooLate) return `${subject} did not take effect before the negotiation ended. The result stands.`;
  if (isRefused) return `${subject} was refused. ${cause} ${move === "join" ? "" : meaning}`;
  return `${subject} is not confirmed. ${cause} ${meaning} You can try again.`;
}

let shown = "[]";

export function showUnconfirmed() {
  const records = kept.keys("move ").map((key) => [key, kept.get(key), sentence(key, kept.get(key))]);
  if (shown === JSON.stringify(records)) return; // a screen reader would repeat it
  shown = JSON.stringify(records);
  const lines = records.map(([key, { id, title }, text]) => {
    const line = document.getElementById("unconfirmed-move").content.cloneNode(true);
    const [link, words, button] = line.querySelectorAll("a, span, button");
    link.href = `#/negotiation?${new URLSearchParams({ id })}`;
    link.textContent = title;
    words.textContent = text;
    button.hidden = sending.has(key);
    button.onclick = () => {
      kept.forget(key);
      showUnconfirmed();
    };
    return line;
  });
  document.getElementById("unconfirmed").replaceChildren(...lines);
}
