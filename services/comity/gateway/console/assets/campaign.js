// A campaign's page. Its search, order and page are in the address, and change without a jump.

import { saveAnswer } from "./downloads.js";
import { parsed, redraw } from "./drawing.js";
import { startLinks } from "./links.js";
import { afterAnyClick, keepAsking } from "./live.js";
import { request } from "./requests.js";

const TYPING_MS = 200;
const DOWNLOAD_PATIENCE_MS = 600_000;

// `showAfresh` draws the whole page again.
export function startCampaign(root, signal, showAfresh) {
  const id = root.dataset.campaign;
  const form = root.querySelector(".finder");
  const asked = () => new URLSearchParams(location.hash.split("?")[1]);
  let timer;

  async function update() {
    const address = location.hash;
    const fresh = parsed(await request(`console${address.slice(1)}`, { signal }));
    await afterAnyClick(root, signal);
    if (address !== location.hash || !fresh.querySelector("[data-ready]")) return;
    if (!form) return showAfresh();
    for (const part of ["#figures", "#rows"]) redraw(root.querySelector(part), fresh.querySelector(part).innerHTML);
  }

  function goTo(address) {
    if (signal.aborted) return;
    history.replaceState(history.state, "", address);
    form.elements.sort.value = asked().get("sort") ?? "";
    form.elements.order.value = asked().get("order") ?? "ascending";
    refresh();
  }

  function followForm() {
    const query = asked();
    query.delete("page");
    for (const [name, value] of new FormData(form)) value ? query.set(name, value) : query.delete(name);
    goTo(`#/campaign?${query}`);
  }

  async function download(button) {
    const kind = button.dataset.download;
    const fault = root.querySelector("#download-fault");
    const name = kind === "links" ? `${id}-links.csv` : `${id}-results.${kind}`;
    fault.textContent = "";
    button.ariaBusy = "true";
    try {
      const path = `console/campaign/file?${new URLSearchParams({ id, kind })}`;
      await saveAnswer(name, path, { patienceMs: DOWNLOAD_PATIENCE_MS });
    } catch ({ message }) {
      fault.textContent = `Nothing was downloaded. ${message}`;
    } finally {
      button.ariaBusy = null;
    }
  }

  root.onclick = (event) => {
    if (event.target.matches("[data-download]:not([aria-busy])")) download(event.target);
    const link = event.target.closest("a[data-asks]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    goTo(link.hash);
    if (link.closest(".pager")) form.scrollIntoView();
  };
  form?.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(followForm, TYPING_MS);
  });
  startLinks(root, (action, row) => `console/campaign/link/${action}?${new URLSearchParams({ id, row })}`, signal);
  const refresh = keepAsking(update, signal);
}
