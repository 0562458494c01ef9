// An unsent playbook outlasts a reload. Like the token, it is kept for this tab alone.

import { restoreRequirements, typedRequirements } from "./requirements.js";

const stateOf = (input) => (/radio|checkbox/.test(input.type) ? "checked" : "value");

export function keepDraft(form) {
  const inputs = [...form.querySelectorAll("input")];
  const draft = JSON.parse(sessionStorage.getItem(form.dataset.draft));
  if (draft?.states?.length === inputs.length) {
    inputs.forEach((input, index) => (input[stateOf(input)] = draft.states[index]));
    restoreRequirements(form, draft.requirements);
  }
  form.addEventListener("input", () => {
    const states = inputs.map((input) => input[stateOf(input)]);
    const requirements = typedRequirements(form);
    sessionStorage.setItem(form.dataset.draft, JSON.stringify({ states, requirements }));
  });
}

export const forgetDraft = (form) => sessionStorage.removeItem(form.dataset.draft);
