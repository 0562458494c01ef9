// What is typed in a form outlasts a reload, a visit to another page, and a change of token.

import { restoreRequirements, typedRequirements } from "./requirements.js";
import { kept } from "./storage.js";

const stateOf = (input) => (/radio|checkbox/.test(input.type) ? "checked" : "value");

// Restores the form, and says whether anything had been typed. `besides` gives more to keep with it.
export function keepTyping(form, key, besides = () => ({})) {
  const inputs = [...form.querySelectorAll("input")];
  const lists = [...form.querySelectorAll(".require")];
  const typed = kept.get(key);
  const fits = typed?.states.length === inputs.length;
  if (fits) {
    inputs.forEach((input, index) => (input[stateOf(input)] = typed.states[index]));
    lists.forEach((list, index) => restoreRequirements(list, typed.requirements[index]));
  }
  form.addEventListener("input", () => {
    const states = inputs.map((input) => input[stateOf(input)]);
    kept.set(key, { states, requirements: lists.map(typedRequirements), ...besides() });
  });
  return fits;
}
