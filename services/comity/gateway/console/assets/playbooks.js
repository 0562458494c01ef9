// Reads a playbook from its form, and shows the server's faults in it. It checks nothing itself.

const all = (root, selector) => [...root.querySelectorAll(selector)];
const typed = (root, field) =>
  root.querySelector(`[data-field=${field}] input[id]`)?.value.trim() || undefined;
export const partyOf = (form) => JSON.parse(form.dataset.party);
const clauseOf = (position) => JSON.parse(position.dataset.clause);
const optionOf = (row) => JSON.parse(row.dataset.option);

export function readPlaybook(form) {
  const positions = all(form, "[data-clause]").map((each) => [clauseOf(each), readPosition(each)]);
  return { walk_away: typed(form, "walk_away"), positions: Object.fromEntries(positions) };
}

export function readPosition(fields) {
  const position = { firmness: fields.querySelector(".firmness :checked").value };
  for (const field of ["prefer", "min", "max", "priority"]) position[field] = typed(fields, field);
  const rows = all(fields, ".option");
  const picked = fields.querySelector(".prefer:checked");
  if (fields.querySelector(".scoring:checked")) {
    const scores = rows.map((row) => [optionOf(row), row.querySelector(".score").value.trim()]);
    position.scores = Object.fromEntries(scores.filter(([, score]) => score));
  } else if (picked) {
    position.prefer = JSON.parse(picked.value);
  }
  const left = rows.filter((row) => !row.querySelector(".never :checked"));
  if (left.length < rows.length) position.acceptable = left.map(optionOf);
  return position;
}

export function clearFaults(root) {
  for (const line of all(root, ".fault")) line.textContent = "";
  for (const input of all(root, "[aria-invalid]")) input.removeAttribute("aria-invalid");
}

// `path` starts inside the playbook. Gives the element that the fault concerns.
export function showFault(form, path, detail) {
  const [place, input] = placeOf(form, path);
  // The server's causes leave out their subject, unless they start by quoting a value.
  const subject = /^[a-z]+ /.test(detail) && place.dataset.name ? `${place.dataset.name} ` : "";
  const sentence = `${subject}${detail.replaceAll("`", "")}. `;
  const line = place.querySelector(":scope > .fault");
  line.append(place === form ? sentence[0].toUpperCase() + sentence.slice(1) : sentence);
  input?.setAttribute("aria-invalid", "true");
  return input ?? place;
}

function placeOf(form, [step, clause, field, option]) {
  const named = (root, name) => all(root, "[data-field]").find((e) => e.dataset.field === name);
  const position = all(form, "[data-clause]").find((each) => clauseOf(each) === clause);
  const place = position ? (named(position, field) ?? position) : named(form, step);
  if (!place) return [form];
  if (field === "scores" && place !== position) {
    const row = all(position, ".option").find((each) => optionOf(each) === option);
    return [place, (row ?? position).querySelector(".score")];
  }
  if (field === "acceptable") return [place, position.querySelector(".never input")];
  return [place, place.querySelector(".prefer:checked") ?? place.querySelector("input:not(.score)")];
}

const pairOf = (input) => input.closest(".slide")?.querySelectorAll("input") ?? [];

// A number's field and slider follow one another, before any other listener reads the field.
function slideTogether({ target }) {
  const [field, slider] = pairOf(target);
  if (target === slider) field.value = slider.value;
  else if (slider && !Number.isNaN(parseFloat(field.value))) slider.value = parseFloat(field.value);
}
addEventListener("input", slideTogether, { capture: true });

// A click that leaves the slider where it stands is a choice too, but the browser reports no input.
addEventListener("click", ({ target }) => {
  const [field, slider] = pairOf(target);
  if (target === slider && field.value !== slider.value) {
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  }
});
