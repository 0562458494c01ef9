// On every change, sends all playbooks to the engine and shows what it makes of them.

import { notice, redraw } from "./drawing.js";
import { explain } from "./meanings.js";
import { clearFaults, partyOf, readPlaybook, readPosition, showFault, typed } from "./playbooks.js";
import { html, oneAtATime } from "./requests.js";

export function startPlayground(root, path, signal) {
  const form = root.querySelector("form");
  const result = root.querySelector(".result");
  const books = [...form.querySelectorAll("[data-party]")];
  const { policy, rounds, party } = form.elements;

  function tell(trouble) {
    result.classList.toggle("stale", Boolean(trouble));
    root.querySelector(".gist").textContent = trouble ?? result.firstElementChild.dataset.gist;
  }

  const settings = () => ({ policy: policy?.value, rigidity_cost: typed(form, "rigidity_cost") });

  function describe() {
    summarise(form);
    for (const book of books) explain(book, settings());
  }

  function showFaults(faults) {
    for (const { path, detail } of faults) {
      const book = books.find((each) => partyOf(each) === path[1]) ?? books[0];
      const isSetting = path[0] === "rigidity_cost";
      const place = showFault(isSetting ? form : book, path.slice(isSetting ? 0 : 2), detail);
      place.closest("details")?.setAttribute("open", "");
    }
  }

  const tryOut = oneAtATime(async () => {
    const playbooks = Object.fromEntries(books.map((book) => [partyOf(book), readPlaybook(book)]));
    const body = { playbooks, rounds: rounds?.checked, ...settings() };
    result.setAttribute("aria-busy", "true");
    try {
      redraw(result, await html(path, { body, signal }));
      clearFaults(form);
      notice("");
      tell();
    } catch (problem) {
      if (signal.aborted) return;
      clearFaults(form);
      const [first] = problem.faults ?? [];
      if (first) showFaults(problem.faults);
      notice(first ? "" : problem.message);
      const culprit = first?.path[1] ? `the playbook of ${first.path[1]}` : "the rigidity cost";
      tell(`Out of date${first ? `: mend ${culprit}` : ""}`);
    } finally {
      result.removeAttribute("aria-busy");
    }
  });

  form.addEventListener("input", ({ target }) => {
    if (target.name === "party") {
      books.forEach((book, index) => (book.hidden = String(index) !== party.value));
    } else {
      describe();
      tryOut();
    }
  });
  describe();
  tell();
}

function summarise(form) {
  for (const fold of form.querySelectorAll("details:has([data-clause])")) {
    const { prefer, scores, firmness, priority } = readPosition(fold);
    const label = fold.querySelector(".pick:has(:checked) bdi")?.textContent;
    const amounts = [prefer].flat().map((value) => grouped(value || "–"));
    const choice = scores ? "scored" : (label ?? amounts.join(" to "));
    const words = priority === "0" ? "priority\u00a00" : `${choice} · firmness\u00a0${firmness}`;
    fold.querySelector("summary span").textContent = words;
  }
}

const grouped = (value) =>
  value.replace(/^-?\d+(?=\.\d*$|$)/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
