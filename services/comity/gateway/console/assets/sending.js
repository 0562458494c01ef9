// From a press on a button to a move: each asks its question first, and sends only after a yes.

import { answered, confirmed } from "./dialogs.js";
import { draw } from "./drawing.js";
import { isUnconfirmed, send } from "./moves.js";
import { clearFaults, readPlaybook, showFault } from "./playbooks.js";
import { request } from "./requests.js";
import { prepareSignature } from "./signing.js";

const ENDS = "This ends the negotiation for every party, with no deal. It cannot be undone.";
const LEAVES = "You leave this tender, with no deal. It cannot be undone.";
const ANSWERS = ["accept", "reject", "hold", "counter"];

// `seen` has the page's `root` and its `negotiation` at the press, the `agent`, and a `signal`.
export function makeMove(button, seen) {
  const { move } = button.dataset;
  const draft = Number(seen.root.dataset.draft);
  const negotiation = ANSWERS.includes(move) ? { ...seen.negotiation, draft } : seen.negotiation;
  const make = { decline, extend, withdraw: end, cancel: end }[move] ?? (button.form ? sendPlaybook : answer);
  return make(move, { ...seen, negotiation, button });
}

// To a draft, or to an invitation that needs no form.
async function answer(move, { root, negotiation, agent }) {
  const fault = root.querySelector("#answer .fault");
  fault.textContent = "";
  let sign;
  try {
    if (move === "accept" && root.dataset.document) sign = await prepareSignature(root, agent);
  } catch ({ message }) {
    fault.textContent = message;
    return fault.scrollIntoView({ block: "center" });
  }
  const dialog = root.querySelector(`[data-asks=${move}]`);
  dialog.querySelector(".earlier").hidden = !isUnconfirmed(ANSWERS, negotiation);
  if (!root.isConnected || !(await answered(dialog))) return;
  await send(move, negotiation, { draft: negotiation.draft, signature: await sign?.() });
}

async function sendPlaybook(move, seen) {
  const { button, negotiation, signal } = seen;
  const { form } = button;
  const typed = readForm(form);
  const dialog = document.getElementById("review");
  clearFaults(form);
  button.setAttribute("aria-busy", "true");
  try {
    const query = new URLSearchParams({ id: negotiation.id });
    draw(dialog, await request(`console/negotiation/review?${query}`, { body: typed, signal }));
  } catch (problem) {
    const detail = `${move === "join" ? "You have not joined with this" : "Nothing was sent"}. ${problem.message.slice(0, -1)}`;
    if (!signal.aborted) showFaults(form, problem.faults.length ? problem.faults : [{ path: [], detail }]);
    return;
  } finally {
    button.removeAttribute("aria-busy");
  }
  if (!form.isConnected) return;
  if (JSON.stringify(readForm(form)) !== JSON.stringify(typed)) return sendPlaybook(move, seen);
  dialog.querySelector(".earlier").hidden = !isUnconfirmed(move === "join" ? [move] : ANSWERS, negotiation);
  const isWanted = await answered(dialog);
  dialog.replaceChildren();
  if (!isWanted) return;
  const problem = await send(move, negotiation, { ...typed, draft: negotiation.draft });
  if (problem?.faults.length && form.isConnected) showFaults(form, problem.faults);
}

function readForm(form) {
  const ticked = [...form.querySelectorAll(".reopen :checked")].map((box) => JSON.parse(box.value));
  return { playbook: readPlaybook(form), reopen: form.id === "counter" ? ticked : undefined };
}

function showFaults(form, faults) {
  clearFaults(form);
  const places = faults.map(({ path, detail }) => showFault(form, path.slice(1), detail));
  for (const fold of form.querySelectorAll("details:has(.fault:not(:empty))")) fold.open = true;
  const first = form.querySelector("[aria-invalid]") ?? places[0];
  first.focus({ preventScroll: true });
  first.scrollIntoView({ block: first === form ? "end" : "center" });
}

const costOfLeaving = (root) => ("candidate" in root.dataset ? LEAVES : ENDS);

async function decline(move, { root, negotiation }) {
  const dialog = document.getElementById("decline");
  dialog.querySelector("p").textContent = costOfLeaving(root);
  const field = dialog.querySelector("input");
  if (field.dataset.for !== negotiation.id) field.value = ""; // it is kept for another try
  field.dataset.for = negotiation.id;
  if (await answered(dialog)) await send(move, negotiation, { reason: field.value.trim() || undefined });
}

async function extend(move, { negotiation }) {
  const dialog = document.getElementById("extend");
  if (!(await answered(dialog))) return;
  const seconds = Number(dialog.querySelector(":checked").value);
  await send(move, negotiation, { seconds, id: negotiation.deadline }); // so a second try adds nothing
}

async function end(move, { root, negotiation, button: { textContent: verb } }) {
  const question = move === "cancel" ? "Cancel this negotiation?" : "Withdraw from this negotiation?";
  if (await confirmed(verb, question, costOfLeaving(root))) await send(move, negotiation, {});
}
