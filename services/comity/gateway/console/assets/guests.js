// A link's token moves from the address into the tab, and the address then says which of the tab's
// links it is. So links mix neither with each other nor with the token that the tab signed in with.

const LINK = /^#token=(.*)$/;
const PAGE = /^#\/invitation(?:\/(\d+))?$/;
const SECRET = "link-secret";

const links = () => JSON.parse(sessionStorage.getItem("links")) ?? [];
const keep = (all) => sessionStorage.setItem("links", JSON.stringify(all));
const place = () => Number(PAGE.exec(location.hash)[1] ?? 1) - 1;

export const isGuest = () => PAGE.test(location.hash);

// Gives `{ token, inviter }`, or nothing in a tab that was given only the page's address.
export const currentLink = () => links()[place()];

// Whoever sent a link has it too, so what was entered is shown only to the secret that came with the
// join. This browser makes one, for all its links, and keeps it when the tab is closed.
export function linkSecret() {
  if (!localStorage.getItem(SECRET)) localStorage.setItem(SECRET, crypto.getRandomValues(new Uint32Array(16)).join("-"));
  return localStorage.getItem(SECRET);
}

export const shownName = (player) => player.replace(/^guest:/, "");

export function takeLinkFromAddress() {
  const typed = LINK.exec(location.hash)?.[1];
  if (typed === undefined) return;
  const token = /^\w*/.exec(typed)[0]; // a mail program may add the full stop after a link
  const all = links();
  if (!all.some((each) => each.token === token)) keep([...all, { token }]);
  const number = links().findIndex((each) => each.token === token) + 1;
  history.replaceState(null, "", number > 1 ? `#/invitation/${number}` : "#/invitation");
}

// A link that is revoked can no longer ask whom to turn to.
export function rememberInviter(inviter) {
  keep(links().with(place(), { ...currentLink(), inviter }));
}
