// Signs in, and shows the page that the address names: `#/PAGE?QUERY` is `console/PAGE?QUERY`.

import { startCampaign } from "./campaign.js";
import { closeDialogs, confirmed } from "./dialogs.js";
import { draw, notice } from "./drawing.js";
import { currentLink, isGuest, rememberInviter, takeLinkFromAddress } from "./guests.js";
import { holding, startList } from "./lists.js";
import { showUnconfirmed } from "./moves.js";
import { startNegotiation } from "./negotiation.js";
import { startOpening } from "./opening.js";
import { rememberPlace, returnTo } from "./places.js";
import { startPlayground } from "./playground.js";
import { request, token } from "./requests.js";
import { keepFor, kept } from "./storage.js";
import { joinOtherTabs, signOutOtherTabs } from "./tabs.js";

const PAGES = /^#\/(playground|negotiations?|take-part|open|campaigns?)(\?|$)/;
const page = document.getElementById("page");
const badge = document.getElementById("caller");
const needsToken = "gateway" in document.body.dataset;
let caller = null;
let callersToken = null;
let visit = new AbortController();

const whoIs = async (options) => JSON.parse(await request("v1/me", options));

// `place` is where the reader was on this page before.
async function show({ fault = "", place } = {}) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const wasSearching = document.activeElement.matches(".search input");
  closeDialogs();
  notice("page", "");
  if (needsToken) takeLinkFromAddress();
  const hasLink = needsToken && isGuest();
  document.body.classList.toggle("guest", hasLink);
  if (token.get() !== callersToken) [caller, callersToken] = [null, token.get()];
  if (needsToken && !token.get()) return hasLink ? showLinkFault("no-link") : askForToken(fault);
  page.inert = true; // the last page no longer answers, and must not look as if it did
  try {
    if (needsToken) keepFor((caller ??= await whoIs({ signal })));
    if (caller?.negotiation && !hasLink) return openAsLink();
    if (!hasLink && !PAGES.test(location.hash)) history.replaceState(null, "", `#/${home()}`);
    const path = hasLink ? "console/invitation" : `console${location.hash.slice(1)}`;
    draw(page, await request(holding(path, place?.held), { signal }));
    const root = page.firstElementChild;
    if ("example" in root.dataset) startPlayground(root, path, signal, show);
    if ("id" in root.dataset) startNegotiation(page, path, signal, caller);
    if ("kind" in root.dataset) startOpening(root, signal);
    if ("campaign" in root.dataset) startCampaign(root, signal, show);
    if (hasLink) rememberInviter(root.querySelector("[data-inviter]").dataset.inviter);
    if (root.querySelector(".listing")) startList(page, path, signal);
    rememberPlace(page, signal);
  } catch (problem) {
    if (signal.aborted) return;
    showTemplate("failure").querySelector(".lead").textContent = problem.message;
    page.querySelector("button").onclick = () => show({ place });
  }
  arrive(place);
  const search = wasSearching && !place && page.querySelector(".search input");
  if (!search) return;
  search.focus();
  search.selectionStart = search.value.length;
}

// Somebody pasted a link's token into the form for signing in.
function openAsLink() {
  const address = `#token=${token.get()}`;
  token.forget();
  history.replaceState(null, "", address);
  show();
}

function showLinkFault(id) {
  visit.abort();
  closeDialogs();
  const inviter = currentLink()?.inviter;
  const card = showTemplate(id);
  if (inviter) card.querySelector("bdi").textContent = inviter;
  arrive();
}

function home() {
  if (!caller) return "playground";
  return caller.operator ? "negotiations" : "take-part";
}

function arrive(place) {
  const heading = page.querySelector("h1");
  document.title = `${(heading.firstElementChild ?? heading).textContent} · comity`;
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.hash === `#/${page.firstElementChild.dataset.section}` ? "page" : null;
  }
  for (const link of document.querySelectorAll(".bar .for-openers")) link.hidden = !caller?.opener || caller.mandate;
  badge.hidden = !caller || isGuest();
  badge.firstElementChild.textContent = caller ? (caller.agent ?? "Operator") : "";
  page.inert = false;
  showUnconfirmed();
  returnTo(page, place);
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
      caller = await whoIs({ bearer });
    } catch (problem) {
      return refuse(problem.status === 401 ? "This token is unknown or revoked." : problem.message);
    }
    token.set((callersToken = bearer));
    show();
  };
  arrive();
  refuse(fault);
  field.focus();
}

function signOut(fault) {
  token.forget();
  caller = null;
  show({ fault });
}

badge.querySelector("button").onclick = async () => {
  const loss = "What you typed and did not send in this tab will be lost.";
  const hasTyped = kept.keys("typed ").length || kept.keys("example ").length;
  if (hasTyped && !(await confirmed("Sign out", "Sign out and discard your entries?", loss))) return;
  kept.keys().forEach(kept.forget);
  signOutOtherTabs();
  history.replaceState(null, "", "#/");
  signOut();
};
addEventListener("tokenrefused", () => (isGuest() ? showLinkFault("dead-link") : signOut("Your token is no longer valid.")));
addEventListener("hashchange", () => show({ place: history.state }));
addEventListener("submit", (event) => event.preventDefault());
// A link within the page leaves the address alone, as that names the page.
addEventListener("click", (event) => {
  const hash = event.target.closest("a")?.hash;
  const opensTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (hash && hash === location.hash && !opensTab) show(); // the browser reports no change
  if (!hash || hash.startsWith("#/")) return;
  event.preventDefault();
  const target = document.getElementById(hash.slice(1));
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
});
if (needsToken) {
  takeLinkFromAddress();
  joinOtherTabs({ signedIn: show, signedOut: () => signOut("You signed out in another tab.") });
}
show();
