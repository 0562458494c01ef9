// Sends a person's moves. One that is not confirmed is shown on every page, through a reload too,
// until the negotiation shows that it was made or the person dismisses it.

import { isGuest } from "./guests.js";
import { request } from "./requests.js";
import { kept } from "./storage.js";

const FIRST_COUNTS = "It may still arrive, and the first answer that does is the one that counts.";
// Each has its name, what holds while it is not confirmed, and whether a page shows it as made.
const MOVES = {
  join: ["Your Join", "It may still arrive. Then the playbook that you sent counts, and later changes do not.", (page) => "joined" in page],
  decline: ["Your refusal", "The negotiation goes on until its page says that you declined.", (page) => "left" in page],
  withdraw: ["Your withdrawal", "You are still in until the negotiation’s page says that you withdrew.", (page) => "left" in page],
  cancel: ["Your cancellation", "The negotiation goes on until its page says that it was cancelled.", (page) => "cancelled" in page],
  extend: ["Your extension", "The deadline on the negotiation’s page is the one that counts.", isExtended],
  accept: ["Your acceptance of draft #", `${FIRST_COUNTS} So it may yet bind you.`, isTheAnswer],
  reject: ["Your rejection of draft #", FIRST_COUNTS, isTheAnswer],
  hold: ["Your choice to go back from draft #", FIRST_COUNTS, isTheAnswer],
  counter: ["Your request for changes to draft #", FIRST_COUNTS, isTheAnswer],
};
const sending = new Set();
let lastSeen = null;

const answerTo = (draft, page) => draft && JSON.parse(page.answers)[draft - 1];

// A request for changes that was refused is not the one that the page shows.
function isTheAnswer(page, { move, draft, isRefused }) {
  return answerTo(draft, page) === move && !(isRefused && move === "counter");
}

function isExtended(page, { deadline, isRefused }) {
  return !isRefused && Number(page.deadline) > Number(deadline);
}

const keyOf = (move, { opened, id }) => `move ${move} ${opened} ${id}`;

// Where the tab keeps what is typed in the form for a move.
export const typedKey = (move, { opened, id }) => `typed ${move} ${opened} ${id}`;

export function isUnconfirmed(moves, negotiation) {
  const isOpen = (record) => record && !record.isRefused && !record.isTooLate && !record.isOvertaken;
  return moves.some((move) => isOpen(kept.get(keyOf(move, negotiation))));
}

// `negotiation` is as the page showed it when the person chose, with `draft` for an answer to one.
// Gives the problem, if there was one.
export async function send(move, negotiation, body) {
  const key = keyOf(move, negotiation);
  if (sending.has(key)) return;
  const record = { move, ...negotiation, cause: "The page was left before an answer came." };
  kept.set(key, record);
  sending.add(key);
  showUnconfirmed();
  try {
    const query = new URLSearchParams({ id: negotiation.id, opened: negotiation.opened });
    await request(`console/negotiation/${move}?${query}`, { body, isQuiet: true });
    forgetMade(key, record);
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

function forgetMade(key, record) {
  kept.forget(key);
  if (record.draft) kept.forget(typedKey("counter", record));
}

// Takes in what a negotiation's page, just drawn, says of the person's moves.
export function settle(negotiation, page) {
  lastSeen = [negotiation, page];
  for (const [move, [, , isMade]] of Object.entries(MOVES)) {
    const key = keyOf(move, negotiation);
    const record = kept.get(key);
    if (!record || sending.has(key)) continue;
    if (isMade(page, record)) forgetMade(key, record);
    else if (answerTo(record.draft, page)) kept.set(key, { ...record, isOvertaken: true });
    else if (!("live" in page)) kept.set(key, { ...record, isTooLate: true });
  }
  showUnconfirmed();
}

function sentence(key, { move, draft, cause, isRefused, isTooLate, isOvertaken }) {
  const [name, meaning] = MOVES[move];
  const subject = name.replace("#", draft);
  if (sending.has(key)) return `${subject} is being sent, and is not confirmed yet…`;
  if (isOvertaken) return `${subject} does not count, as another answer of yours came first.`;
  if (isTooLate) return `${subject} did not take effect before the negotiation ended. The result stands.`;
  if (isRefused) return `${subject} was refused. ${cause} ${move === "join" || draft ? "" : meaning}`;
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
    link.href = isGuest() ? location.hash : `#/negotiation?${new URLSearchParams({ id })}`;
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
