// On every change, sends all playbooks to the engine and shows what it makes of them.

import { confirmed } from "./dialogs.js";
import { saveAnswer } from "./downloads.js";
import { keepTyping } from "./typing.js";
import { notice, redraw } from "./drawing.js";
import { explain } from "./meanings.js";
import { clearFaults, partyOf, readPlaybook, readPosition, showFault, typed } from "./playbooks.js";
import { oneAtATime, request } from "./requests.js";
import { kept } from "./storage.js";

const WAITING = "Out of date: working out the new result…";
const SLOW_MS = 500;
const SEARCH_MS = 90_000;

export function startPlayground(root, path, signal, startAgain) {
  const form = root.querySelector("form");
  const result = root.querySelector(".result");
  const books = [...form.querySelectorAll("[data-party]")];
  const [download, reset, retry] = root.querySelectorAll("[data-download], [data-reset], [data-retry]");
  const { policy, rounds, party } = form.elements;
  const { example } = root.dataset;
  const edits = `example ${example}`;

  function tell(trouble, canRetry = false) {
    result.classList.toggle("stale", Boolean(trouble));
    root.querySelector(".gist span").textContent = trouble ?? result.firstElementChild.dataset.gist;
    retry.hidden = !canRetry;
  }

  const settings = () => ({ policy: policy?.value, rigidity_cost: typed(form, "rigidity_cost") });

  function trial() {
    const playbooks = Object.fromEntries(books.map((book) => [partyOf(book), readPlaybook(book)]));
    return { playbooks, rounds: rounds?.checked, ...settings() };
  }

  function describe() {
    books.forEach((book, index) => (book.hidden = Boolean(party) && String(index) !== party.value));
    reset.hidden = !kept.get(edits);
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
    const body = trial();
    const timer = setTimeout(tell, SLOW_MS, WAITING);
    try {
      redraw(result, await request(path, { body, signal, isQuiet: true, patienceMs: SEARCH_MS }));
      clearFaults(form);
      if (JSON.stringify(body) === JSON.stringify(trial())) tell(); // or else another is on its way
    } catch (problem) {
      if (signal.aborted) return;
      clearFaults(form);
      showFaults(problem.faults);
      const [first] = problem.faults;
      const culprit = first?.path[1] ? `the playbook of ${first.path[1]}` : "the rigidity cost";
      tell(first ? `Out of date: mend ${culprit}` : `Out of date. ${problem.message}`, !first);
    } finally {
      clearTimeout(timer);
    }
  });

  download.onclick = async () => {
    try {
      const path = `console/playground/scenario?example=${example}`;
      await saveAnswer(`${example}.yaml`, path, { body: trial(), signal });
      notice("page", "");
    } catch (problem) {
      if (signal.aborted) return;
      const cause = problem.faults.length ? "Mend the marked fields first." : problem.message;
      notice("page", `Nothing was downloaded. ${cause}`);
    }
  };
  reset.onclick = async () => {
    if (!(await confirmed("Reset", "Reset this example?", "Your changes to it will be lost."))) return;
    kept.forget(edits);
    startAgain();
  };
  retry.onclick = tryOut;

  const isEdited = keepTyping(form, edits);
  form.addEventListener("input", ({ target }) => {
    describe();
    if (target.name !== "party") tryOut();
  });
  describe();
  tell(isEdited ? WAITING : undefined);
  if (isEdited) tryOut();
}

function summarise(form) {
  for (const fold of form.querySelectorAll("details:has([data-clause])")) {
    const { prefer, scores, firmness } = readPosition(fold);
    const label = fold.querySelector(".pick:has(:checked) bdi")?.textContent;
    const amounts = [prefer].flat().map((value) => grouped(value || "–"));
    const choice = scores ? "scored" : (label ?? amounts.join(" to "));
    const words = firmness === undefined ? "priority\u00a00" : `${choice} · firmness\u00a0${firmness}`;
    fold.querySelector("summary span").textContent = words;
  }
}

const grouped = (value) =>
  value.replace(/^-?\d+(?=\.\d*$|$)/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
