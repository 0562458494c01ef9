// Puts the server's HTML on the page. The policy lets no other script turn text into markup.

const markup = globalThis.trustedTypes?.createPolicy("drawn", { createHTML: (text) => text });
const drawn = new WeakMap();
const FOCUSABLE = "a, button, summary, [tabindex]";

export function draw(container, html) {
  drawn.set(container, html);
  container.innerHTML = markup?.createHTML(html) ?? html;
  tellTimes();
}

// Keeps what the reader has unfolded and focused. If the HTML is the same, so is all that was typed.
export function redraw(container, html) {
  if (drawn.get(container) === html) return;
  const section = (element) => element.closest("[id]").id;
  const key = (element) =>
    element.getAttribute("href") ?? `${section(element)} ${element.tagName} ${element.className}`;
  const all = (selector) => [...container.querySelectorAll(selector)];
  const folds = new Map(all("details").map((fold) => [section(fold), fold.open]));
  const focused = container.contains(document.activeElement) && key(document.activeElement);
  draw(container, html);
  for (const fold of all("details")) fold.open = folds.get(section(fold)) ?? fold.open;
  if (focused) {
    const same = all(FOCUSABLE).find((element) => key(element) === focused);
    (same ?? container.closest("main")).focus({ preventScroll: true });
  }
}

export function notice(text) {
  const line = document.getElementById("notice");
  if (line.textContent !== text) line.textContent = text;
}

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function tellTimes() {
  for (const time of document.querySelectorAll("time:empty, time.left")) {
    const moment = new Date(time.dateTime);
    time.textContent = time.matches(".left") ? timeLeft(moment) : dates.format(moment);
  }
}

function timeLeft(moment) {
  const seconds = Math.floor((moment - Date.now()) / 1000);
  if (seconds <= 0) return "Time is up";
  if (seconds >= 3600) return `Until ${dates.format(moment)}`;
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
}

setInterval(tellTimes, 1000);
