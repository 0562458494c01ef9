// node verify.mjs CERTIFICATE PARTY=PUBLIC_KEY…
import { readFileSync } from "node:fs";
import canonicalize from "canonicalize";
import { base64url, compactVerify, importJWK } from "jose";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));
const [file, ...keys] = process.argv.slice(2);
const { document, consent } = read(file);
const payload = base64url.encode(canonicalize(document));

async function check(party, path) {
  const key = await importJWK(read(path), "EdDSA");
  const jws = consent[party].signature.replace("..", `.${payload}.`);
  const { payload: signed, protectedHeader } = await compactVerify(jws, key);
  if (base64url.encode(signed) !== payload) throw new Error("signs another document");
  if ((protectedHeader.party ?? party) !== party) throw new Error("signs for another party");
}

try {
  if (!keys.length) throw new Error("no key was given");
  for (const each of keys) await check(...each.split(/=(.*)/s));
  console.log("Signed:", document.terms);
} catch (error) {
  console.error("Not verified:", error.message);
  process.exit(4);
}
