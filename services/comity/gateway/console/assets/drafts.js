// An unsent playbook outlasts a reload. Like the token, it is kept for this tab alone.

const stateOf = (input) => (/radio|checkbox/.test(input.type) ? "checked" : "value");

export function keepDraft(form) {
  const inputs = [...form.querySelectorAll("input")];
  const draft = JSON.parse(sessionStorage.getItem(form.dataset.draft));
  if (draft?.length === inputs.length) {
    inputs.forEach((input, index) => (input[stateOf(input)] = draft[index]));
  }
  form.addEventListener("input", () => {
    const states = inputs.map((input) => input[stateOf(input)]);
    sessionStorage.setItem(form.dataset.draft, JSON.stringify(states));
  });
}

export const forgetDraft = (form) => sessionStorage.removeItem(form.dataset.draft);
