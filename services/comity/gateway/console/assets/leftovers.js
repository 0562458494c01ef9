// What was typed in a form that has gone. Unless it is the playbook that counts, the page says
// that it does not, until the person discards it.

import { clauseOf, optionOf, readPlaybook, readPosition, roughly } from "./playbooks.js";
import { kept } from "./storage.js";

// A form's playbook, and each of its positions in words, for a page that no longer has the form.
export function inWords(form) {
  const positions = [...form.querySelectorAll(".position")];
  const words = positions.map((fields) => [clauseOf(fields), positionInWords(fields)]);
  return { playbook: readPlaybook(form), words };
}

function positionInWords(fields) {
  const { prefer, min, max, acceptable, scores = {}, firmness, priority } = readPosition(fields);
  const rows = [...fields.querySelectorAll(".option")];
  const labels = new Map(rows.map((row) => [optionOf(row), row.querySelector("bdi").textContent]));
  const label = (value) => labels.get(value) ?? value;
  const nameOf = (field) => fields.querySelector(`[data-field=${field}]`).dataset.name.toLowerCase();
  const parts = [
    prefer && `first choice ${[prefer].flat().map(label).join(" to ")}`,
    ...Object.entries(scores).map(([option, score]) => `${label(option)} scores ${score}`),
    min && `${nameOf("min")} ${min}`,
    max && `${nameOf("max")} ${max}`,
    ...[...labels.keys()].map((id) => acceptable && !acceptable.includes(id) && `never ${label(id)}`),
    firmness && `firmness ${firmness}`,
    priority && `priority ${priority}`,
  ];
  return `${fields.getAttribute("aria-label")}: ${parts.filter(Boolean).join(", ")}`;
}

// `move` is the one that the form was for.
export function showLeftover(root, move, key) {
  const box = root.querySelector(`.leftover[data-of=${move}][hidden]`);
  const typed = box && kept.get(key);
  if (!typed) return;
  const lines = differences(typed, { positions: {}, ...JSON.parse(root.dataset.joined ?? "{}") });
  if (!lines.length) return kept.forget(key);
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent });
  box.querySelector("ul").replaceChildren(...lines.map(item));
  box.hidden = false;
  root.querySelector("#own-playbook")?.setAttribute("open", "");
  box.querySelector("button").onclick = () => {
    kept.forget(key);
    box.hidden = true;
    root.closest("main").focus({ preventScroll: true });
  };
}

function differences({ playbook, words }, joined) {
  const whole = (position) => position && { firmness: 3, priority: 1, ...position };
  const differs = ([id]) => !same(whole(playbook.positions[id]), whole(joined.positions[id]));
  const lines = words.filter(differs).map(([, line]) => line);
  if (!same(playbook.walk_away, joined.walk_away)) {
    lines.push(`Walk-away: ${playbook.walk_away ?? "none"}`);
  }
  if (!same(playbook.require, joined.require)) {
    const text = (each) => (each.if === undefined ? each : `if ${each.if} then ${each.then}`);
    lines.push(`Requirements: ${playbook.require?.map(text).join("; ") ?? "none"}`);
  }
  return lines;
}

// The server spells some numbers its own way, such as 2.5 for "2,50".
function same(one, other) {
  if (one === undefined || other === undefined) return one === other;
  if (typeof one === "object" && typeof other === "object") {
    return Object.keys({ ...one, ...other }).every((key) => same(one[key], other[key]));
  }
  const [a, b] = [one, other].map((value) => String(value).trim());
  return a === b || (a.length < 16 && roughly(a) === roughly(b));
}
