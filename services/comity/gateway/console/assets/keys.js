// A person's signing key: one for each agent name, made and kept in this browser. No script can
// read its secret half.

import { save } from "./downloads.js";
import { shownName } from "./guests.js";

const ALGORITHM = "Ed25519";

export const utf8 = (text) => new TextEncoder().encode(text);

export function base64url(bytes) {
  const binary = Array.from(new Uint8Array(bytes), (byte) => String.fromCharCode(byte)).join("");
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

// Gives `{ jwk, sign }`. Throws an error whose message is for the person.
export async function keyOf(agent) {
  if (!isSecureContext) {
    const way = "Ask the operator for an address that starts with https.";
    throw new Error(`This browser cannot sign here, because the connection is not secure. ${way}`);
  }
  try {
    const { privateKey, publicKey } = (await storedPair(agent)) ?? (await newPair(agent));
    const { crv, kty, x } = await crypto.subtle.exportKey("jwk", publicKey);
    return { jwk: { crv, kty, x }, sign: (bytes) => crypto.subtle.sign(ALGORITHM, privateKey, bytes) };
  } catch {
    const way = "Use an up-to-date browser, and let this site store data.";
    throw new Error(`This browser cannot sign, because it cannot make or keep a key. ${way}`);
  }
}

// Fills in the key's card. After the close it makes no key, which would have signed nothing.
export async function showKey(card, agent) {
  if (!("needed" in card.dataset || (await storedPair(agent).catch(() => null)))) return;
  try {
    const text = JSON.stringify((await keyOf(agent)).jwk); // its fields are in RFC 7638's order
    card.querySelector("code").textContent = base64url(await crypto.subtle.digest("SHA-256", utf8(text)));
    card.querySelector("button").onclick = () => save(`${shownName(agent)}.pub`, new Blob([`${text}\n`]));
  } catch ({ message }) {
    card.querySelector(".has-key").hidden = true;
    const textContent = `${message} This deal needs your signature, so you cannot accept it from here.`;
    Object.assign(card.querySelector(".caution"), { textContent, hidden: false });
  }
  card.hidden = false;
}

const storedPair = (agent) => inStore("readonly", (pairs) => pairs.get(agent));

async function newPair(agent) {
  const pair = await crypto.subtle.generateKey(ALGORITHM, false, ["sign", "verify"]);
  // If another tab was first, its key stays: the person may have handed that one out.
  await inStore("readwrite", (pairs) => pairs.add(pair, agent)).catch((error) => {
    if (error.name !== "ConstraintError") throw error;
  });
  return storedPair(agent);
}

function inStore(mode, ask) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("comity");
    opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => resolve(opening.result);
  }).then((database) => {
    const transaction = database.transaction("keys", mode, { durability: "strict" });
    const asked = ask(transaction.objectStore("keys"));
    database.close(); // once the transaction is over
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(asked.result);
      transaction.onabort = () => reject(transaction.error);
    });
  });
}
