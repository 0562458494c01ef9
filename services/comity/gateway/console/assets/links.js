// The buttons that show, issue and revoke people's links. Each is within an element that has the
// `data-seat` and the `data-name` of its person.

import { chosen, confirmed } from "./dialogs.js";
import { notice } from "./drawing.js";
import { request } from "./requests.js";

const QUESTIONS = {
  reissue: ["Issue a new link", "The earlier link stops working at once. The new one leads to where the negotiation stands.", "primary"],
  revoke: ["Revoke the link", "It stops working at once. The negotiation goes on, and you can issue a new link."],
};

// `pathOf` gives the address for an action on a seat. `changed` is called after each.
export function startLinks(page, pathOf, signal, changed = () => {}) {
  // Gives the action that the person chooses next, if any.
  async function act(action, { seat, name }) {
    const [verb, ...rest] = QUESTIONS[action] ?? [];
    if (verb && !(await confirmed(verb, `${verb} for ${name}?`, ...rest))) return;
    const { link } = JSON.parse(await request(pathOf(action, seat), { body: {}, signal }));
    notice("link", "");
    changed();
    return showLink(name, link);
  }

  async function press({ target }) {
    let action = target.dataset.link;
    if (!action || target.ariaBusy) return;
    target.ariaBusy = "true";
    try {
      const person = { ...target.closest("[data-seat]").dataset };
      while (action) action = await act(action, person);
    } catch ({ message }) {
      if (!signal.aborted) notice("link", message);
    } finally {
      target.ariaBusy = null;
    }
  }
  page.addEventListener("click", press, { signal });
  signal.addEventListener("abort", () => notice("link", ""));
}

async function showLink(name, link) {
  const dialog = document.getElementById("link");
  const [field, button] = dialog.querySelectorAll("input, [data-copy]");
  dialog.querySelector("bdi").textContent = name;
  for (const part of dialog.querySelectorAll(".if-working")) part.hidden = !link;
  dialog.querySelector(".if-revoked").hidden = Boolean(link);
  field.value = link;
  button.textContent = "Copy";
  button.onclick = () => {
    field.select();
    // The newer clipboard API is missing where a gateway is reached without TLS.
    if (document.execCommand("copy")) button.textContent = "Copied";
    button.focus();
  };
  const next = await chosen(dialog);
  field.value = "";
  return next;
}
