// Signs a draft's document, once it is known to say what the page shows. The server wrote both, so
// this works out the page's words again from the document, as `report/wording.py` does.

import { shownName } from "./guests.js";
import { base64url, keyOf, utf8 } from "./keys.js";

const FIELDS = "agents deal draft metadata negotiation opening terms type";
const MAX_FILLED_CHARACTERS = 1_000_000;

// Gives a function that makes the signature. Throws an error whose message is for the person.
export async function prepareSignature(root, agent) {
  const [paper, party] = [root.dataset.document, root.dataset.signer].map((text) => JSON.parse(text));
  if (!isWhatThePageShows(paper, root, party, agent)) {
    const cause = "The document that came for your signature differs from what this page shows.";
    throw new Error(`Nothing was signed. ${cause} Tell the operator and the other parties.`);
  }
  const { jwk, sign } = await keyOf(agent);
  const header = base64url(utf8(JSON.stringify({ alg: "EdDSA", jwk, party })));
  const signed = utf8(`${header}.${base64url(utf8(canonical(paper)))}`);
  return async () => `${header}..${base64url(await sign(signed))}`;
}

// RFC 8785 is JavaScript's own JSON, with keys sorted by their UTF-16 code units.
function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const member = (key) => `${JSON.stringify(key)}:${canonical(value[key])}`;
  return `{${Object.keys(value).sort().map(member)}}`;
}

function isWhatThePageShows(paper, root, party, agent) {
  const shown = [...root.querySelectorAll("[data-signed]")].map((each) => each.textContent);
  try {
    return (
      Object.keys(paper).sort().join(" ") === FIELDS &&
      paper.type === "comity.document" &&
      paper.draft === Number(root.dataset.draft) &&
      paper.agents[party] === agent &&
      Object.keys(paper.agents).length === paper.deal.parties.length &&
      Object.keys(paper.terms).length === paper.deal.clauses.length &&
      canonical(shown.map(asRead)) === canonical(wordsOf(paper).map(asRead))
    );
  } catch {
    return false; // it is not even shaped like a document
  }
}

// HTML keeps neither every kind of space nor NUL, and the page marks overrides of direction.
const asRead = (text) =>
  text.replaceAll("\0", "").replace(/[\s\x1c-\x1f\x85]+/g, " ").replace(/[\u202d\u202e]/g, "\ufffd").trim();

// In the order of draft_terms.html, and then of the question that draft.html asks.
function wordsOf({ deal, draft, negotiation, agents, metadata, terms }) {
  const chosen = ({ id, options }) => options?.find((option) => option.id === terms[id]);
  const agreed = deal.clauses.map((clause) => termOf(clause, chosen(clause), terms[clause.id]));
  const fill = filler(new Map(deal.clauses.map(({ id }, index) => [folded(id), agreed[index]])));
  const headings = deal.clauses.map(({ id, label }, index) => [label || id, agreed[index]]);
  const wording = (clause) => [clause.text, chosen(clause)?.text].filter(Boolean).map(fill);
  const byCodePoint = (a, b) => indexedDB.cmp(utf8(a), utf8(b));
  return [
    [String(draft), deal.title, deal.description].filter(Boolean),
    deal.parties.map((party) => (agents[party] === party ? party : [party, shownName(agents[party])])),
    negotiation,
    Object.keys(metadata).sort(byCodePoint).map((key) => `${key}: ${metadata[key]}`),
    deal.clauses.map((clause, index) => [headings[index], wording(clause)]),
    headings,
  ].flat(Infinity);
}

function termOf({ options, unit, min, max, step = "1" }, option, term) {
  const withUnit = (text) => (unit ? `${text} ${unit}` : text);
  if (options) return option.label && option.label !== option.id ? option.label : withUnit(option.id);
  if (/^\d{4}-\d\d-\d\d$/.test(term)) return withUnit(term);
  const decimals = Math.max(...[min, max, step].map((each) => (each.split(".")[1] ?? "").length));
  if (!unit && !decimals && min >= 1900 && max <= 2200) return term; // a year
  const [, whole, fraction = ""] = /^(-?\d+)(?:\.(\d+))?$/.exec(term);
  const grouped = whole.replace(/\B(?=(\d{3})+$)/g, ",");
  return withUnit(decimals || fraction ? `${grouped}.${fraction.padEnd(decimals, "0")}` : grouped);
}

const folded = (id) => id.trim().normalize("NFD").toLowerCase().toUpperCase().normalize("NFD");

function filler(agreed) {
  let room = MAX_FILLED_CHARACTERS;
  return (text) =>
    text.replace(/\{([^{}]+)\}/g, (placeholder, id) => {
      const term = agreed.get(folded(id));
      const length = [...(term ?? "")].length;
      if (term === undefined || length > room) return placeholder;
      room -= length;
      return term;
    });
}
