// On every change, sends all playbooks to the engine and shows what it makes of them.

import { notice, redraw } from "./drawing.js";
import { clearFaults, partyOf, readPlaybook, readPosition, showFault } from "./playbooks.js";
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

  function showFaults(faults) {
    for (const { path, detail } of faults) {
      const book = books.find((each) => partyOf(each) === path[1]) ?? books[0];
      showFault(book, path.slice(2), detail).closest("details")?.setAttribute("open", "");
    }
  }

  const tryOut = oneAtATime(async () => {
    const playbooks = Object.fromEntries(books.map((book) => [partyOf(book), readPlaybook(book)]));
    const body = { playbooks, policy: policy?.value, rounds: rounds?.checked };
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
      tell(`Out of date${first ? `: mend the playbook of ${first.path[1]}` : ""}`);
    }
  });

  form.addEventListener("input", ({ target }) => {
    if (target.name === "party") {
      books.forEach((book, index) => (book.hidden = String(index) !== party.value));
    } else {
      summarise(form);
      tryOut();
    }
  });
  summarise(form);
  tell();
}

function summarise(form) {
  for (const fold of form.querySelectorAll("details")) {
    const { prefer, scores, firmness } = readPosition(fold);
    const label = fold.querySelector(".pick:has(:checked) bdi")?.textContent;
    const wish = scores ? "scored" : (label ?? prefer ?? "–");
    fold.querySelector("summary span").textContent = `${wish} · firmness\u00a0${firmness}`;
  }
}
