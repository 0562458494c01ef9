// Plays the vendor through a gateway. Every type comes from the gateway's /openapi.json.

import { setTimeout as sleep } from "node:timers/promises";
import createClient from "openapi-fetch";
import type { components, paths } from "./gateway.js";

type Schemas = components["schemas"];

const BUYER = process.argv[2] ?? "buyer";
const LEAST_SATISFACTION = 30;
const PLAYBOOK: Schemas["PlaybookInput"] = { positions: { price: { prefer: 116, min: 90 } } };

const gateway = createClient<paths>({
  baseUrl: process.env.COMITY_GATEWAY ?? "http://127.0.0.1:8080",
  headers: { Authorization: `Bearer ${process.env.COMITY_TOKEN}` },
  fetch: patiently,
});

/** Every request is safe to send again, so the agent rides out a gateway's restart. */
async function patiently(request: Request): Promise<Response> {
  for (;;) {
    const response = await fetch(request.clone()).catch(() => undefined);
    if (response && response.status !== 429 && response.status < 500) return response;
    console.error(`trying again after ${response ? await response.text() : "a failed connection"}`);
    await sleep(2000);
  }
}

function isWanted({ party, agents, deal }: Schemas["Detail"]): boolean {
  const clauses = deal.clauses.map((clause) => clause.id).join();
  return party === "vendor" && agents.buyer === BUYER && clauses === "price";
}

/** Makes the move that the negotiation waits for, if it still waits for one. */
async function move(id: string) {
  const params = { path: { id } };
  const read = await gateway.GET("/v1/negotiations/{id}", { params });
  if (read.error) return read;
  const { owes, query, draft } = read.data;

  if (owes === "join") {
    if (isWanted(read.data)) {
      const joined = await gateway.POST("/v1/negotiations/{id}/join", {
        params,
        body: { playbook: PLAYBOOK, strategy: "manual", approval: true },
      });
      if (joined.error?.code !== "invalid") return joined; // or the playbook does not fit the deal
    }
    return gateway.POST("/v1/negotiations/{id}/decline", { params });
  }
  if (owes === "proposal" && query) {
    const offers: Schemas["ProposalInput"]["offers"] = {};
    for (const ask of query.asks) offers[ask.clause] = ask.built_in; // your strategy goes here
    const body = { round: query.round, offers };
    return gateway.POST("/v1/negotiations/{id}/proposals", { params, body });
  }
  if (owes === "approval" && draft) {
    const answer = (draft.satisfaction ?? 0) >= LEAST_SATISFACTION ? "accept" : "reject";
    console.log(JSON.stringify({ id, answer, terms: draft.terms }));
    return gateway.POST(`/v1/negotiations/{id}/${answer}`, { params, body: { draft: draft.number } });
  }
  return read;
}

for (;;) {
  const params = { query: { waiting: true, wait: 30 } };
  const waiting = await gateway.GET("/v1/negotiations", { params });
  if (waiting.error) throw new Error(waiting.error.detail);
  for (const { id } of waiting.data.negotiations) {
    const { error } = await move(id);
    if (error && error.code !== "late") throw new Error(`${id}: ${error.detail}`);
  }
}
