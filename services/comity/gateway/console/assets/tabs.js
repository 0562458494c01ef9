// A link that is opened in a new tab takes the token along. Any other new tab starts signed out,
// so that two tabs can play two parties.

import { isGuest } from "./guests.js";
import { token } from "./requests.js";

const OFFER_MS = 60_000;
const channel = new BroadcastChannel("tabs");
const offers = new Map();

function offer(event) {
  const isPlain = event.type === "click" && !(event.ctrlKey || event.metaKey || event.shiftKey);
  const link = event.target.closest("a[href^='#/']");
  if (link && !isPlain && !isGuest()) offers.set(link.href, Date.now() + OFFER_MS);
}
for (const type of ["click", "auxclick", "contextmenu"]) addEventListener(type, offer);

export function joinOtherTabs({ signedIn, signedOut }) {
  const tab = Math.random();
  channel.onmessage = ({ data }) => {
    if (data.type === "ask" && offers.get(data.address) > Date.now() && token.get()) {
      channel.postMessage({ type: "give", tab: data.tab, token: token.get() });
    } else if (data.type === "give" && data.tab === tab && !token.get()) {
      token.set(data.token);
      signedIn();
    } else if (data.type === "sign-out" && data.token === token.get()) {
      signedOut();
    }
  };
  if (!token.get() && !isGuest()) channel.postMessage({ type: "ask", tab, address: location.href });
}

export function signOutOtherTabs() {
  offers.clear();
  channel.postMessage({ type: "sign-out", token: token.get() });
}
