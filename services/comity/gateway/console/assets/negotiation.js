// One negotiation's page: keeps it up to date, and takes the reader's moves.

import { closeDialogs } from "./dialogs.js";
import { saveAnswer } from "./downloads.js";
import { notice, redraw } from "./drawing.js";
import { isGuest } from "./guests.js";
import { showKey } from "./keys.js";
import { inWords, showLeftover } from "./leftovers.js";
import { startLinks } from "./links.js";
import { afterAnyClick, keepLive } from "./live.js";
import { explain } from "./meanings.js";
import { isUnconfirmed, settle, typedKey } from "./moves.js";
import { clearFaults } from "./playbooks.js";
import { request } from "./requests.js";
import { makeMove } from "./sending.js";
import { keepTyping } from "./typing.js";

export function startNegotiation(page, path, signal, { agent }) {
  const ended = new AbortController();
  const root = () => page.firstElementChild;
  const id = JSON.parse(root().dataset.id);
  const title = page.querySelector("h1 bdi").textContent.slice(0, 120);
  const negotiation = () => ({ id, title, opened: root().dataset.opened, deadline: root().dataset.deadline });
  // What the page asks of its reader. A new deadline alone does not change it.
  const task = () => [root().dataset.opened, root().dataset.draft ?? "joined" in root().dataset].join();

  function takeOver() {
    for (const form of page.querySelectorAll("form")) {
      const key = typedKey(form.querySelector(".primary").dataset.move, negotiation());
      if (keepTyping(form, key, () => inWords(form)) && form.hidden) showCounter(true);
      explain(form);
      form.addEventListener("input", ({ target }) => {
        clearFaults(target.closest("[data-clause], .walk-away, .requirement, form"));
        explain(form);
      });
    }
    for (const card of page.querySelectorAll(".signing-key")) showKey(card, agent);
    if (!("live" in root().dataset)) ended.abort();
  }

  function takeStock() {
    settle(negotiation(), root().dataset);
    showLeftover(root(), "join", typedKey("join", negotiation()));
    if (isUnconfirmed(["counter"], negotiation())) return;
    showLeftover(root(), "counter", typedKey("counter", negotiation()));
  }

  async function update() {
    const fresh = await request(path, { signal });
    await afterAnyClick(page, signal);
    const [before, field] = [task(), document.activeElement.closest("form input")?.id];
    if (redraw(page, fresh)) {
      takeOver();
      if (task() !== before || !page.querySelector("[data-move]")) closeDialogs("dialog:not(#link)"); // it is shown once
      if (task() !== before) startAfresh();
      else if (field) document.getElementById(field)?.focus({ preventScroll: true });
    }
    takeStock();
  }

  function startAfresh() {
    scrollTo(0, 0);
    if (!root().dataset.draft) return;
    page.querySelector("#own-playbook")?.removeAttribute("open");
    page.querySelector("#arrival-title").focus({ preventScroll: true });
  }

  function showCounter(isShown) {
    page.querySelector("#counter").hidden = !isShown;
    page.querySelector("#answer [aria-controls]").ariaExpanded = isShown;
  }

  function openOrCloseCounter(button) {
    const opens = !button.form;
    showCounter(opens);
    const next = page.querySelector(opens ? "#counter-title" : "#answer [aria-controls]");
    next.focus({ preventScroll: true });
    next.scrollIntoView({ block: opens ? "start" : "center" });
  }

  async function download({ dataset: { download: kind } }) {
    const fault = page.querySelector(".agreed-files .fault");
    const name = `${kind === "json" ? "certificate" : "contract"}-${(isGuest() ? title : id).slice(0, 60)}.${kind}`;
    fault.textContent = "";
    try {
      await saveAnswer(name, `console/negotiation/file?${new URLSearchParams({ id, kind })}`, { signal });
    } catch ({ message }) {
      fault.textContent = `Nothing was downloaded. ${message}`;
    }
  }

  async function downloadLinks(button) {
    button.ariaBusy = "true";
    try {
      await saveAnswer(`${id.slice(0, 60)}-links.csv`, `console/links?${new URLSearchParams({ id })}`, { body: {} });
      notice("link", "");
    } catch ({ message }) {
      notice("link", `Nothing was downloaded. ${message}`);
    }
    button.ariaBusy = null;
    refresh();
  }

  async function press({ target }) {
    if (target.matches("[data-all-links]:not([aria-busy])")) downloadLinks(target);
    if (target.matches("[data-download]")) download(target);
    if (target.matches("[aria-controls=counter]")) openOrCloseCounter(target);
    if (!target.matches("[data-move]:not([aria-busy])")) return;
    await makeMove(target, { root: root(), negotiation: negotiation(), agent, signal });
    refresh();
  }

  takeOver();
  takeStock();
  page.addEventListener("click", press, { signal });
  const refresh = keepLive(id, update, signal, ended.signal);
  startLinks(page, (action, guest) => `console/link/${action}?${new URLSearchParams({ id, guest })}`, signal, refresh);
}
