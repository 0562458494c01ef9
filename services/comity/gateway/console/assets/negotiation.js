// One negotiation's page: keeps it up to date, and takes the reader's moves.

import { answered, closeDialogs, confirmed } from "./dialogs.js";
import { keepDraft } from "./drafts.js";
import { draw, redraw } from "./drawing.js";
import { inWords, showLeftover } from "./leftovers.js";
import { afterAnyClick, keepLive } from "./live.js";
import { explain } from "./meanings.js";
import { isUnconfirmed, send, settle } from "./moves.js";
import { clearFaults, readPlaybook, showFault } from "./playbooks.js";
import { request } from "./requests.js";

const ENDS = "This ends the negotiation for every party, with no deal. It cannot be undone.";

export function startNegotiation(page, path, signal) {
  const ended = new AbortController();
  const root = () => page.firstElementChild;
  const id = JSON.parse(root().dataset.id);
  const title = page.querySelector("h1 bdi").textContent.slice(0, 120);
  const negotiation = () => ({ id, title, opened: root().dataset.opened });

  function takeOver() {
    const key = `draft ${negotiation().opened} ${id}`;
    for (const form of page.querySelectorAll("form")) {
      keepDraft(form, key, () => inWords(form));
      explain(form);
      form.addEventListener("input", ({ target }) => {
        clearFaults(target.closest("[data-clause], .walk-away, .requirement, form"));
        explain(form);
      });
    }
    showLeftover(root(), key);
    if (!("live" in root().dataset)) ended.abort();
  }

  async function update() {
    const fresh = await request(path, { signal });
    await afterAnyClick(page, signal);
    const hadForm = page.querySelector("form");
    if (redraw(page, fresh)) {
      takeOver();
      if (hadForm || !page.querySelector("[data-move]")) closeDialogs();
      if (hadForm) scrollTo(0, 0);
    }
    settle(negotiation(), root().dataset);
  }

  async function join(button) {
    const { form } = button;
    const body = { playbook: readPlaybook(form) };
    const dialog = document.getElementById("review");
    clearFaults(form);
    button.setAttribute("aria-busy", "true");
    try {
      const query = new URLSearchParams({ id });
      draw(dialog, await request(`console/negotiation/review?${query}`, { body, signal }));
    } catch (problem) {
      const detail = `You have not joined with this. ${problem.message.slice(0, -1)}`;
      if (!signal.aborted) showFaults(form, problem.faults.length ? problem.faults : [{ path: [], detail }]);
      return;
    } finally {
      button.removeAttribute("aria-busy");
    }
    if (!form.isConnected) return;
    if (JSON.stringify(readPlaybook(form)) !== JSON.stringify(body.playbook)) return join(button);
    dialog.querySelector(".earlier").hidden = !isUnconfirmed("join", negotiation());
    const isWanted = await answered(dialog);
    dialog.replaceChildren();
    if (!isWanted) return;
    const problem = await send("join", negotiation(), body);
    if (problem?.faults.length && form.isConnected) showFaults(form, problem.faults);
  }

  async function leave({ textContent: verb, dataset }) {
    const isWanted = await confirmed(verb, `${verb} and end this negotiation?`, ENDS);
    if (isWanted) await send(dataset.move, negotiation(), {});
  }

  async function make({ target }) {
    if (!target.matches("[data-move]:not([aria-busy])")) return;
    await (target.dataset.move === "join" ? join(target) : leave(target));
    refresh();
  }

  takeOver();
  settle(negotiation(), root().dataset);
  page.addEventListener("click", make, { signal });
  const refresh = keepLive(id, update, signal, ended.signal);
}

function showFaults(form, faults) {
  clearFaults(form);
  const places = faults.map(({ path, detail }) => showFault(form, path.slice(1), detail));
  const first = form.querySelector("[aria-invalid]") ?? places[0];
  first.focus({ preventScroll: true });
  first.scrollIntoView({ block: first === form ? "end" : "center" });
}
