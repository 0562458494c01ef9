// Signs in, and shows the page that the address names: `#/PAGE?QUERY` is `console/PAGE?QUERY`.

import { draw, notice } from "./drawing.js";
import { keepLive } from "./negotiations.js";
import { startPlayground } from "./playground.js";
import { html, request, token } from "./requests.js";

const PAGES = /^#\/(playground|negotiations?|take-part)(\?|$)/;
const page = document.getElementById("page");
const badge = document.getElementById("caller");
const needsToken = "gateway" in document.body.dataset;
let caller = null;
let visit = new AbortController();

async function show(fault = "") {
  visit.abort();
  const { signal } = (visit = new AbortController());
  document.querySelector("dialog").close();
  notice("");
  try {
    if (needsToken && !token.get()) return askForToken(fault);
    if (needsToken) caller ??= await (await request("v1/me", { signal })).json();
    if (!PAGES.test(location.hash)) history.replaceState(null, "", `#/${home()}`);
    const path = `console${location.hash.slice(1)}`;
    draw(page, await html(path, { signal }));
    const root = page.firstElementChild;
    if (root.dataset.section === "playground") startPlayground(root, path, signal);
    if ("live" in root.dataset) keepLive(page, path, signal);
  } catch (problem) {
    if (signal.aborted) return;
    showTemplate("failure").querySelector(".lead").textContent = problem.message;
    page.querySelector("button").onclick = () => show();
  }
  arrive();
}

function home() {
  if (!caller) return "playground";
  return caller.operator ? "negotiations" : "take-part";
}

function arrive() {
  const heading = page.querySelector("h1");
  document.title = `${(heading.firstElementChild ?? heading).textContent} · comity`;
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.hash === `#/${page.firstElementChild.dataset.section}` ? "page" : null;
  }
  badge.hidden = !caller;
  badge.firstElementChild.textContent = caller ? (caller.agent ?? "Operator") : "";
  page.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showTemplate(id) {
  page.replaceChildren(document.getElementById(id).content.cloneNode(true));
  return page.firstElementChild;
}

function askForToken(fault) {
  const form = showTemplate("sign-in");
  const [field, line] = form.querySelectorAll("input, .fault");
  const refuse = (cause) => {
    line.textContent = cause;
    field.ariaInvalid = cause ? "true" : null;
    field.select();
  };
  form.onsubmit = async () => {
    const bearer = field.value.trim();
    if (!/^[!-~]+$/.test(bearer)) return refuse("That is not a token: paste it alone.");
    try {
      caller = await (await request("v1/me", { bearer })).json();
    } catch (problem) {
      return refuse(problem.status === 401 ? "This token is unknown or revoked." : problem.message);
    }
    token.set(bearer);
    show();
  };
  arrive();
  refuse(fault);
  field.focus();
}

function signOut(fault) {
  token.forget();
  caller = null;
  show(fault);
}

badge.querySelector("button").onclick = () => {
  history.replaceState(null, "", "#/");
  signOut();
};
addEventListener("tokenrefused", () => signOut("Your token is no longer valid."));
addEventListener("hashchange", () => show());
addEventListener("submit", (event) => event.preventDefault());
// A link within the page leaves the address alone, as that names the page.
addEventListener("click", (event) => {
  const hash = event.target.closest("a")?.hash;
  if (!hash || hash.startsWith("#/")) return;
  event.preventDefault();
  const target = document.getElementById(hash.slice(1));
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
});
show();
