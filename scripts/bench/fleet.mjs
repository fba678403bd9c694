// The benchmark's agents, through the API at CAPSTAN_URL.
//   create NAME AGENTS KEYS_EACH   makes them, and prints their keys
//   check NAME AGENTS ALLOWED      fails unless their caps counted exactly that many calls
import { api } from "./api.mjs";

const [command, name, agentCount, amount] = process.argv.slice(2);
const agents = Array.from({ length: Number(agentCount) }, (_, index) => `${name}-${index}`);
const NEVER_REACHED = 1_000_000_000;

async function create(keysEach) {
  await api("PUT", "/org/limits", {
    call_caps: [{ id: "refunds", target: "stripe/refund", window: "day", limit: NEVER_REACHED, action: "block" }],
    rate_limit_rpm: NEVER_REACHED,
    rate_limit_rpm_per_key: NEVER_REACHED,
  });
  for (const id of agents) await api("POST", "/agents", { id });
  for (let round = 0; round < keysEach; round++) {
    for (const id of agents) console.log((await api("POST", `/agents/${id}/keys`, { name: `key ${round}` })).key);
  }
}

async function check(allowed) {
  let counted = 0;
  for (const id of agents) {
    const { effective } = await api("GET", `/agents/${id}/limits`);
    counted += effective.find((limit) => limit.id === "refunds").used;
  }
  console.log(`    ${allowed} allowed, ${counted} counted`);
  if (counted !== allowed || allowed === 0) {
    throw new Error("The counts differ from the allows. (A run that crosses 00:00 UTC starts a new count.)");
  }
}

await { create, check }[command](Number(amount));
