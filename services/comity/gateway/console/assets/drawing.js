// Puts the server's HTML on the page. The policy lets no other script turn text into markup.

const markup = globalThis.trustedTypes?.createPolicy("drawn", { createHTML: (text) => text });
const drawn = new WeakMap();
const FOCUSABLE = "a, button, summary, [tabindex]";
const notices = new Map();
let serverAheadMs = 0;

export function draw(container, html) {
  drawn.set(container, html);
  container.innerHTML = markup?.createHTML(html) ?? html;
  tellTimes();
}

export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = markup?.createHTML(html) ?? html;
  return template.content;
}

// Keeps what the reader has unfolded and focused. If the HTML is the same, so is all that was typed.
// Says whether it drew.
export function redraw(container, html) {
  if (drawn.get(container) === html) return false;
  const section = (element) => element.closest("[id]").id;
  const key = (element) =>
    element.id || (element.getAttribute("href") ?? `${section(element)} ${element.tagName} ${element.className}`);
  const all = (selector) => [...container.querySelectorAll(selector)];
  const folds = new Map(all("details").map((fold) => [section(fold), fold.open]));
  const focused = container.contains(document.activeElement) && key(document.activeElement);
  draw(container, html);
  for (const fold of all("details")) fold.open = folds.get(section(fold)) ?? fold.open;
  if (focused) {
    const same = all(FOCUSABLE).find((element) => key(element) === focused);
    (same ?? container.closest("main")).focus({ preventScroll: true });
  }
  return true;
}

// Each topic's notice stays until that topic clears it, so that no success hides another's failure.
export function notice(topic, text) {
  if (text) notices.set(topic, text);
  else notices.delete(topic);
  const [first = ""] = notices.values();
  const line = document.getElementById("notice");
  if (line.textContent !== first) line.textContent = first;
}

// Deadlines go by the server's clock, and this computer's may be wrong. The header is in seconds.
export function setClock(dateHeader) {
  const ahead = new Date(dateHeader ?? Date.now()) - Date.now();
  serverAheadMs = Math.abs(ahead) > 3000 ? ahead : 0;
}

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function tellTimes() {
  for (const time of document.querySelectorAll("time:empty, time.left")) {
    const moment = new Date(time.dateTime);
    time.textContent = time.matches(".left") ? timeLeft(moment, time.closest(".rows")) : dates.format(moment);
  }
}

function timeLeft(moment, isInList) {
  const seconds = Math.floor((moment - Date.now() - serverAheadMs) / 1000);
  if (seconds <= 0) return "Time is up";
  const [days, hours] = [86_400, 3600].map((length) => Math.floor(seconds / length));
  if (isInList && hours > 1) return days > 1 ? `${days} days left` : `${hours} hours left`;
  if (seconds >= 3600) return `Until ${dates.format(moment)}`;
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
}

setInterval(tellTimes, 1000);
