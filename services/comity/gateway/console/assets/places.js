// Where the reader was on a page, kept in the browser's history so that Back returns there.

import { heldRows } from "./lists.js";

const SETTLED_MS = 200;

export function rememberPlace(page, signal) {
  const name = () => location.hash.split("?")[0];
  const own = name();
  let timer;
  function remember(link) {
    if (name() !== own || signal.aborted) return;
    history.replaceState({ top: scrollY, held: heldRows(page), link }, "");
  }
  function soon() {
    clearTimeout(timer);
    timer = setTimeout(remember, SETTLED_MS, history.state?.link);
  }
  addEventListener("scroll", soon, { signal });
  addEventListener(
    "click",
    ({ target }) => {
      clearTimeout(timer);
      remember(target.closest(".rows a")?.getAttribute("href"));
    },
    { signal, capture: true },
  );
}

export function returnTo(page, place) {
  const rows = [...page.querySelectorAll(".rows a")];
  const row = rows.find((each) => each.getAttribute("href") === place?.link);
  (row ?? page).focus({ preventScroll: true });
  scrollTo(0, place?.top ?? 0);
}

history.scrollRestoration = "manual";
