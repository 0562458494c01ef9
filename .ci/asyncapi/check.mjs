// Fails if the AsyncAPI project's own parser has an error or a warning for the document.
import { readFileSync } from "node:fs";
import { Parser } from "@asyncapi/parser";

const WARNING = 1; // errors are 0
const path = process.argv[2];
const { document, diagnostics } = await new Parser().parse(readFileSync(path, "utf8"));
const faults = diagnostics.filter((each) => each.severity <= WARNING);
for (const fault of faults) console.error(`${path}: ${fault.path.join(".")}: ${fault.message}`);
if (!document || faults.length) process.exit(1);
console.log(`${path}: valid, with ${document.allMessages().length} messages`);
