// Reads a playbook from its form, and shows the server's faults in it. It checks nothing itself.

import { readRequirements, showRequirementFault } from "./requirements.js";

const all = (root, selector) => [...root.querySelectorAll(selector)];
// Keyboards for Chinese and Japanese type digits and signs at full width, as in ４６．５.
const narrow = (text) => text?.replace(/[＋-９]/g, (wide) => wide.normalize("NFKC")).trim();
// A half-typed date has no value. It is sent as one that is refused, or a red line would be lost.
const entry = (input) => (input?.validity.badInput ? "?" : narrow(input?.value));
export const typed = (root, field) =>
  entry(root.querySelector(`[data-field=${field}] input[id]`)) || undefined;
// For hints only: the server reads the text. What may be thousands, like 3.500, is no number here.
export const roughly = (text) =>
  /^\s*$|^[+-]?[1-9]\d{0,2}[.,]\d{3}$/.test(text ?? "") ? NaN : Number(text.replace(",", "."));
export const partyOf = (form) => JSON.parse(form.dataset.party);
export const clauseOf = (position) => JSON.parse(position.dataset.clause);
export const optionOf = (row) => JSON.parse(row.dataset.option);

export function readPlaybook(form) {
  const positions = all(form, "[data-clause]").map((each) => [clauseOf(each), readPosition(each)]);
  return {
    walk_away: typed(form, "walk_away"),
    require: readRequirements(form),
    positions: Object.fromEntries(positions),
  };
}

export function readPosition(fields) {
  const position = { firmness: fields.querySelector(".firmness :checked").value };
  for (const field of ["prefer", "min", "max", "priority"]) position[field] = typed(fields, field);
  if (roughly(position.priority) === 0) delete position.firmness; // the rules then make it 1
  if (fields.querySelector(".ranged:checked")) position.prefer = rangeInputs(fields).map(entry);
  const rows = all(fields, ".option");
  let picked = fields.querySelector(".prefer:checked");
  if (fields.querySelector(".scoring:checked")) {
    const scores = rows.map((row) => [optionOf(row), entry(row.querySelector(".score"))]);
    position.scores = Object.fromEntries(scores.filter(([, score]) => score));
    if (!tiedForBest(fields).some((row) => row.contains(picked))) picked = null;
  }
  if (picked) position.prefer = JSON.parse(picked.value);
  const left = rows.filter((row) => !row.querySelector(".never :checked"));
  if (left.length < rows.length) position.acceptable = left.map(optionOf);
  return position;
}

const rangeInputs = (fields) => all(fields, ".from, .up-to");

// The acceptable options that share the highest score, if several do. Any can be the first choice.
export function tiedForBest(fields) {
  const score = (row) => roughly(entry(row.querySelector(".score")));
  const rows = all(fields, ".option:not(:has(.never :checked))");
  const best = Math.max(...rows.map(score));
  const tied = rows.filter((row) => score(row) === best);
  return tied.length > 1 ? tied : [];
}

export function clearFaults(root) {
  for (const line of all(root, ".fault")) line.textContent = "";
  for (const input of all(root, "[aria-invalid]")) input.removeAttribute("aria-invalid");
}

// `path` starts inside the playbook. Gives the element that the fault concerns.
export function showFault(form, path, detail) {
  if (path[0] === "require" && path.length > 1) return showRequirementFault(form, path, detail);
  const [place, input] = placeOf(form, path, detail);
  const cause = inScreenWords(detail, place, input);
  // The server's causes leave out their subject, unless they start by quoting a value.
  const subject = /^[a-z]+ /.test(cause) && place.dataset.name ? `${place.dataset.name} ` : "";
  const sentence = `${subject}${cause}. `;
  const line = place.querySelector(":scope > .fault");
  line.append(place === form ? sentence[0].toUpperCase() + sentence.slice(1) : sentence);
  input?.setAttribute("aria-invalid", "true");
  return input ?? place;
}

function inScreenWords(detail, place, input) {
  if (input?.validity.badInput) return "This date is not finished, or is no day of the calendar";
  if (input?.matches(".amount:has(.ranged:checked) input") && !input.value.trim()) return "A range needs both ends";
  return detail.replaceAll("`", "");
}

function placeOf(form, [step, clause, field, option], detail) {
  const named = (root, name) => all(root, "[data-field]").find((e) => e.dataset.field === name);
  const position = all(form, "[data-clause]").find((each) => clauseOf(each) === clause);
  const place = position ? (named(position, field) ?? position) : named(form, step);
  if (!place) return [form];
  if (field === "scores" && place !== position) {
    const row = all(position, ".option").find((each) => optionOf(each) === option);
    const scores = all(row ?? position, ".score");
    return [place, scores.find((score) => !score.value.trim()) ?? scores[0]];
  }
  if (field === "prefer" && place.querySelector(".ranged:checked")) {
    // The path is the same for both ends, and the cause starts with the value that it is about.
    const isNamed = (end) => [`${entry(end)} `, `'${entry(end)}' `].some((s) => detail.startsWith(s));
    return [place, rangeInputs(place).find(isNamed) ?? rangeInputs(place)[0]];
  }
  if (field === "acceptable") return [place, position.querySelector(".never input")];
  return [place, place.querySelector(".prefer:checked") ?? place.querySelector("input:not(.score)")];
}

const pairOf = (input) => input.closest(".slide")?.querySelectorAll(".from, [type=range]") ?? [];

// A number's field and slider follow one another, before any other listener reads the field.
function slideTogether({ target }) {
  const [field, slider] = pairOf(target);
  if (target === slider) field.value = slider.value;
  else if (slider && Number.isFinite(roughly(entry(field)))) slider.value = roughly(entry(field));
}
addEventListener("input", slideTogether, { capture: true });

// A click that leaves the slider where it stands is a choice too, but the browser reports no input.
addEventListener("click", ({ target }) => {
  const [field, slider] = pairOf(target);
  if (target === slider && field.value !== slider.value) {
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  }
});
