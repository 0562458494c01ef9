// A list of negotiations. While the reader is at it, rows change in place and none comes or goes.

import { parsed, redraw } from "./drawing.js";
import { afterAnyClick, keepLive } from "./live.js";
import { request } from "./requests.js";

export const heldRows = (page) => page.querySelector("[data-held]")?.dataset.held;
export const holding = (path, held) => (held ? `${path}${path.includes("?") ? "&" : "?"}${held}` : path);

export function startList(page, path, signal) {
  const listing = page.querySelector(".listing");
  const form = page.querySelector(".search");
  const isInUse = () =>
    scrollY > 0 ||
    page.matches(":hover") ||
    listing.matches(":focus-within") ||
    matchMedia("(pointer: coarse)").matches; // a finger gives no sign before it lands

  async function update() {
    const isHeld = isInUse();
    const fresh = await request(holding(path, isHeld && heldRows(page)), { signal });
    await afterAnyClick(page, signal);
    if (!isHeld && isInUse()) return update();
    redraw(listing, parsed(fresh).querySelector(".listing").innerHTML);
  }

  form.onsubmit = () => {
    const [name, before] = location.hash.split("?");
    const query = new URLSearchParams(before);
    query.delete("after");
    query.set("search", form.elements.search.value.trim());
    location.hash = `${name}?${query}`;
  };
  keepLive("", update, signal);
}
