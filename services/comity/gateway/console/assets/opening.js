// The form that opens a deal, a tender or a campaign from its files. A fault changes nothing in it.

import { confirmed } from "./dialogs.js";
import { draw } from "./drawing.js";
import { linesOf, request } from "./requests.js";
import { kept } from "./storage.js";

const CHECK_PATIENCE_MS = 120_000;
const AGAIN = "Press the button again to go on. Nothing opens twice.";

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

function sizeOf(bytes) {
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

export function startOpening(root, signal) {
  const { kind, mostBytes } = root.dataset;
  const form = root.querySelector("form");
  const [players, lastSteps, button, progress] = ["players", "last-steps", "send", "progress"].map((id) =>
    document.getElementById(id),
  );
  const [dealFaults, faults] = root.querySelectorAll(".faults");
  const files = {};
  const sizes = {};
  // The reference is kept too, so that a try after a reload is the same opening.
  const key = `opening ${kind}`;
  const typed = { id: form.elements.id.value, ...kept.get(key) };
  const value = (name) => form.elements[name].value.trim();

  async function choose(input) {
    const [file] = input.files;
    if (!file) return;
    const name = input.dataset.file;
    const box = name === "deal" ? dealFaults : faults;
    const status = input.parentElement.querySelector("[role=status]");
    box.replaceChildren();
    delete files[name]; // a file that is refused must not leave the one before it in force
    delete sizes[name];
    if (name === "deal") players.hidden = lastSteps.hidden = true;
    status.textContent = "No file is chosen";
    try {
      const total = Object.values({ ...sizes, [name]: file.size }).reduce((sum, size) => sum + size);
      if (total > mostBytes) {
        const limit = `the files may have ${sizeOf(mostBytes)} together`;
        throw new Error(`${file.name} has ${sizeOf(file.size)}, and ${limit}. The comity command takes larger ones.`);
      }
      files[name] = { name: file.name, content: await base64Of(file) };
      sizes[name] = file.size;
      input.parentElement.classList.add("chosen");
      status.textContent = `${file.name} · ${sizeOf(file.size)}`;
      input.parentElement.querySelector(".button").textContent = "Choose again";
      if (name === "deal") await showPlayers();
    } catch (problem) {
      if (!signal.aborted) showFaults(box, problem);
    } finally {
      input.value = ""; // or the same file, once mended, would not count as a change
    }
  }

  async function showPlayers() {
    const body = files.deal;
    const html = await request(`console/open/players?kind=${kind}`, { body, signal });
    if (body !== files.deal) return;
    draw(players, html);
    for (const [name, text] of Object.entries(typed)) if (form.elements[name]) form.elements[name].value = text;
    players.hidden = lastSteps.hidden = false;
  }

  function opening() {
    const parties = JSON.parse(players.firstElementChild.dataset.parties);
    const player = (key) => `${value(`kind ${key}`) === "person" ? "guest:" : ""}${value(`name ${key}`)}`;
    const lines = (name) => value(name).split("\n").map((line) => line.trim()).filter(Boolean);
    const common = { ...files, id: value("id") };
    if (kind === "deal") {
      return { ...common, agents: Object.fromEntries(parties.map((party, index) => [party, player(index)])) };
    }
    const party = parties[value("party")];
    if (kind === "campaign") return { ...common, party, inviter: value("inviter") };
    const candidates = [...lines("people").map((name) => `guest:${name}`), ...lines("agents")];
    if (!candidates.length) throw new Error("Name at least one candidate.");
    const other = parties[1 - value("party")];
    return { ...common, agents: { [party]: player("awarding") }, candidates: { [other]: candidates } };
  }

  async function openNegotiation(body) {
    await request("console/open/negotiation", { body, signal });
    kept.forget(key);
    location.hash = `#/negotiation?${new URLSearchParams({ id: body.id })}`;
  }

  async function openCampaign(body) {
    for (const name of ["playbook", "sheet"]) if (!files[name]) throw new Error(`Choose the ${name}.`);
    const options = { body, isQuiet: true, patienceMs: CHECK_PATIENCE_MS };
    showProgress("Checking every row…");
    const { rows, notes } = JSON.parse(await request("console/open/campaign/check", { ...options, signal }));
    progress.hidden = true;
    const binding = `Your playbook joins each one as ${body.party}, so a draft that a counterpart accepts binds you.`;
    const question = `Open ${counted(rows, "negotiation")}?`;
    if (!(await confirmed("Open", question, ["The files have no faults.", ...notes, binding].join(" "), "primary"))) return;
    showProgress("Opening…");
    // With no signal, it goes on while the person looks at another page.
    const steps = await request("console/open/campaign", { ...options, read: (response) => response.body });
    const changes = await follow(steps, rows);
    if (!changes) throw new Error(`The connection was lost. ${AGAIN}`);
    kept.forget(key);
    const address = `#/campaign?${new URLSearchParams({ id: body.id })}`;
    if (signal.aborted) return;
    if (!changes.length) return location.assign(address);
    const box = root.querySelector("#notes");
    box.querySelector("ul").replaceChildren(...changes.map((note) => element("li", note)));
    box.querySelector("a").href = address;
    box.hidden = false;
    box.focus();
  }

  // Gives the notes that came, or nothing if the last step did not.
  async function follow(steps, rows) {
    const notes = [];
    const warn = (event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    try {
      for await (const line of linesOf(steps)) {
        const { opened, note, fault, done } = JSON.parse(line);
        if (fault) throw new Error(`Opening stopped: ${fault}. Once that is put right, press the button again. Nothing opens twice.`);
        if (done) return notes;
        if (note) notes.push(note);
        showProgress(`Opened ${opened.toLocaleString("en")} of ${counted(rows, "negotiation")}`, opened / rows);
      }
    } catch (error) {
      if (!(error instanceof TypeError)) throw error; // which is how a stream breaks off
    } finally {
      removeEventListener("beforeunload", warn);
    }
  }

  function showProgress(text, share) {
    const [label, bar] = progress.children;
    label.textContent = text;
    if (share === undefined) bar.removeAttribute("value");
    else bar.value = share;
    progress.hidden = false;
  }

  button.onclick = async () => {
    if (button.ariaBusy || !form.reportValidity()) return;
    kept.set(key, typed);
    root.querySelector("#notes").hidden = true;
    faults.replaceChildren();
    button.ariaBusy = "true";
    try {
      await (kind === "campaign" ? openCampaign : openNegotiation)(opening());
    } catch (problem) {
      if (!signal.aborted) showFaults(faults, problem);
    } finally {
      button.ariaBusy = null;
      progress.hidden = true;
    }
  };
  form.onchange = ({ target }) => target.dataset.file && choose(target);
  form.oninput = ({ target }) => target.name && kept.set(key, Object.assign(typed, { [target.name]: target.value }));
}

function showFaults(box, { status, detail, message }) {
  if (status === 422) {
    const lines = detail.split("\n");
    const list = element("ul");
    list.append(...lines.map((line) => element("li", line)));
    box.replaceChildren(element("h3", `${counted(lines.length, "fault")} to correct. Nothing was opened.`), list);
  } else {
    box.replaceChildren(element("p", message));
  }
  box.focus({ preventScroll: true });
  box.scrollIntoView({ block: "nearest" });
}
