// Saves files. A plain link would not do, as it cannot carry the token.

import { request } from "./requests.js";

export function save(name, blob) {
  const link = { href: URL.createObjectURL(blob), download: name };
  Object.assign(document.createElement("a"), link).click();
}

export async function saveAnswer(name, path, options) {
  save(name, await request(path, { ...options, read: (response) => response.blob() }));
}
