// Keeps a page of real negotiations up to date, and makes the reader's moves in one.

import { forgetDraft, keepDraft } from "./drafts.js";
import { notice, redraw } from "./drawing.js";
import { follow } from "./live.js";
import { explain } from "./meanings.js";
import { clearFaults, readPlaybook, showFault } from "./playbooks.js";
import { html, oneAtATime, pause, request } from "./requests.js";

const BETWEEN_REFRESHES_MS = 250;
const CLICK_MS = 400;
const AFTER_FAILURE_MS = 2000;

export function keepLive(page, path, signal) {
  const id = page.firstElementChild.dataset.live;
  const ended = new AbortController();
  let isMoving = false;

  const refresh = oneAtATime(async () => {
    try {
      const fresh = await html(path, { signal });
      // A click is lost if its link is replaced between the press and the release.
      if (page.matches(":active")) await pause(CLICK_MS);
      signal.throwIfAborted();
      const form = page.querySelector("form");
      redraw(page, fresh);
      notice("");
      if (form && !form.isConnected) {
        forgetDraft(form);
        scrollTo(0, 0);
      }
      if (!("live" in page.firstElementChild.dataset)) ended.abort();
      await pause(BETWEEN_REFRESHES_MS);
    } catch (problem) {
      if (signal.aborted) return;
      notice(`${problem.message} Trying again…`);
      await pause(AFTER_FAILURE_MS);
      refresh();
    }
  });

  async function make(button) {
    const { move } = button.dataset;
    if (move !== "join" && !(await confirmed(button.textContent))) return;
    const body = move === "join" ? { playbook: readPlaybook(button.form) } : {};
    isMoving = true;
    button.setAttribute("aria-busy", "true");
    try {
      await request(`console/negotiation/${move}?${new URLSearchParams({ id })}`, { body });
      refresh();
    } catch (problem) {
      if (signal.aborted) return;
      if (move === "join" && problem.faults?.length) showFaults(button.form, problem.faults);
      else notice(problem.message);
    } finally {
      isMoving = false;
      button.removeAttribute("aria-busy");
    }
  }

  page.addEventListener(
    "click",
    ({ target }) => target.matches("[data-move]") && !isMoving && make(target),
    { signal },
  );
  page.addEventListener(
    "input",
    ({ target }) => clearFaults(target.closest("[data-clause], .walk-away, .requirement, form")),
    { signal },
  );
  for (const form of page.querySelectorAll("form")) {
    keepDraft(form);
    explain(form);
    form.addEventListener("input", () => explain(form));
  }
  follow(id, refresh, AbortSignal.any([signal, ended.signal]));
}

function showFaults(form, faults) {
  clearFaults(form);
  const [first] = faults.map(({ path, detail }) => showFault(form, path.slice(1), detail));
  first.focus({ preventScroll: true });
  first.scrollIntoView({ block: first === form ? "end" : "center" });
}

function confirmed(verb) {
  const dialog = document.querySelector("dialog");
  dialog.querySelector("h2").textContent = `${verb} and end this negotiation?`;
  dialog.querySelector(".danger").textContent = verb;
  dialog.onclick = ({ target }) => target.matches("button") && dialog.close(target.value);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}
