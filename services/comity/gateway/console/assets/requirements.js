// The sealed requirements of a playbook's form: adding, removing and reading them, and their faults.

const rowsOf = (form) => [...form.querySelectorAll(".requirement")];
const fieldsOf = (row) => [...row.querySelectorAll("textarea")];
// Nothing is trimmed, so that a fault's column is the field's.
const textsOf = (row) => fieldsOf(row).map((field) => field.value);
const sentRows = (form) => rowsOf(form).filter((row) => textsOf(row).join("").trim());
let faultsShown = 0;

export function readRequirements(form) {
  const written = ([first, then]) => (then === undefined ? first : { if: first, then });
  const requirements = sentRows(form).map(textsOf).map(written);
  return requirements.length ? requirements : undefined;
}

export const typedRequirements = (form) => rowsOf(form).map(textsOf);

export function restoreRequirements(section, typed) {
  for (const row of rowsOf(section)) row.remove();
  for (const texts of typed) {
    const row = addRow(section, texts.length > 1 ? "conditional" : "plain");
    fieldsOf(row).forEach((field, index) => (field.value = texts[index]));
  }
}

function addRow(section, kind) {
  const row = section.querySelector(`template.${kind}`).content.firstElementChild.cloneNode(true);
  return section.querySelector("ol").appendChild(row);
}

// Gives the field that the fault concerns.
export function showRequirementFault(form, [, index, part = ""], detail) {
  // The row may have been emptied or removed since it was sent.
  const place = sentRows(form)[index]?.querySelector(`[data-part="${part}"]`);
  if (!place) return form;
  const [field, line] = place.querySelectorAll("textarea, .fault");
  const column = Number(/^column (\d+): /.exec(detail)?.[1]);
  if (!field.value.trim()) {
    line.append("Fill in both parts, or remove this requirement.");
  } else {
    if (column) line.append(marked(field.value, column), " ");
    line.append(`${detail[0].toUpperCase()}${detail.slice(1)}.`);
  }
  line.id ||= `requirement-fault-${++faultsShown}`;
  field.setAttribute("aria-describedby", line.id);
  field.setAttribute("aria-invalid", "true");
  return field;
}

// The text, with the word or sign at a column marked. Columns count code points, from 1.
function marked(text, column) {
  const characters = [...text];
  const rest = characters.slice(column - 1).join("");
  const [word] = /^[\p{L}\p{N}_]+|^.?/su.exec(rest);
  const [code, mark] = ["code", "mark"].map((tag) => document.createElement(tag));
  mark.textContent = word || " ";
  code.append(characters.slice(0, column - 1).join(""), mark, rest.slice(word.length));
  code.ariaHidden = "true";
  return code;
}

addEventListener("click", ({ target }) => {
  if (!target.matches(".require button")) return;
  const section = target.closest(".require");
  if (target.dataset.add) return fieldsOf(addRow(section, target.dataset.add))[0].focus();
  target.closest(".requirement").remove();
  section.querySelector("[data-add]").focus();
  section.dispatchEvent(new Event("input", { bubbles: true }));
});
