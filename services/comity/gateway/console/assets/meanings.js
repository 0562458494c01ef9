// Picks the sentences of meanings.html that hold for what is typed. It asks the server nothing,
// because a playbook must not leave the tab before its owner joins.

import { readPosition, roughly, tiedForBest } from "./playbooks.js";

const FREE_MEAN = 3;
const figures = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

// `settings` are those that the playground tries in place of the deal's.
export function explain(book, settings = {}) {
  const firmnesses = [];
  for (const fields of book.querySelectorAll(".position")) {
    const position = readPosition(fields);
    const counts = roughly(position.priority) !== 0;
    fields.querySelector(".firmness").disabled = !counts;
    const tied = tiedForBest(fields);
    for (const row of fields.querySelectorAll(".option")) {
      row.classList.toggle("tied", tied.includes(row));
    }
    show(fields.querySelector(".wish"), [
      counts ? "counts" : "weightless",
      position.scores ? "scored" : "picked",
      Array.isArray(position.prefer) ? "range" : "point",
      limitsOf(position),
      tied.length && "tied",
    ]);
    if (counts) firmnesses.push(Number(position.firmness));
  }
  if (book.querySelector(".budget")) explainBudget(book, firmnesses, settings);
}

function limitsOf({ min, max }) {
  if (min) return max ? "both-limits" : "min-only";
  return max ? "max-only" : "no-limit";
}

function explainBudget(book, firmnesses, settings) {
  const deal = book.querySelector(".budget").dataset;
  const cost = roughly(settings.rigidity_cost ?? deal.cost);
  const mean = firmnesses.reduce((sum, each) => sum + each, 0) / firmnesses.length;
  const facts = firmnesses.length ? ["mean"] : [];
  const verdict = mean > FREE_MEAN ? "charged" : "within";
  if ((settings.policy ?? deal.policy) === "maxmin") facts.push("maxmin");
  else if (cost === 0) facts.push("free");
  else if (cost > 0 && firmnesses.length) facts.push("priced", verdict);
  const values = { mean, cost, charge: cost * (mean - FREE_MEAN) };
  for (const each of book.querySelectorAll(".spent")) show(each, facts);
  for (const each of book.querySelectorAll("[data-figure]")) {
    each.textContent = figures.format(values[each.dataset.figure]);
  }
}

function show(root, facts) {
  for (const sentence of root.querySelectorAll("[data-when]")) {
    sentence.hidden = !sentence.dataset.when.split(" ").every((fact) => facts.includes(fact));
  }
}
