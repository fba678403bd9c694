// Capstan under loads other than the plain one. Each function gives a contestant.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { send } from "../api.mjs";
import { cap, fleet, inParallel, NEVER_REACHED, range, refund, SPREAD, sumOver } from "./capstan.mjs";
import { post, UNIQUE } from "./load.mjs";
import { HISTORY } from "./settings.mjs";

export async function rich() {
  const site = await fleet(SPREAD, { caps: [cap("each", "stripe/refund", "conversation", 20)] });
  const call = { arguments: { charge: `ch_${UNIQUE}`, amount: 8400 }, call_id: UNIQUE, session_id: UNIQUE };
  return { ...site, mode: "unique", requests: site.keys.map((key) => refund(key, call)) };
}

export async function budgeted() {
  const budget = { id: "daily", per: "agent", window: "day", unit: "tokens", limit: NEVER_REACHED };
  const site = await fleet(SPREAD, { own: { budgets: [budget] } });
  await site.api("PUT", "/prices", { chat: { input: 2.5, output: 10 } });
  return { ...site, counts: { "call records": site.counts["call records"] } };
}

export async function reserve() {
  const site = await budgeted();
  // A rate of its own for each agent, by which load.lua tells whose reservation it has to settle.
  for (const [index, id] of site.ids.entries()) {
    await site.api("PUT", `/agents/${id}/limits`, { rate_limit_rpm: 900_000_000 + index });
  }
  const request = { model: "chat", input_tokens: 100, max_output_tokens: 100 };
  return { ...site, mode: "reserve", requests: site.keys.map((key) => post("/v1/authorize", key, request)) };
}

export async function gates() {
  const throttle = { id: "throttle", type: "ratelimit", keyExpr: "$in.in.user", limit: NEVER_REACHED, windowSeconds: 60 };
  const budget = { id: "budget", type: "quota", budgetTokens: NEVER_REACHED, windowSeconds: 3600 };
  const site = await fleet(SPREAD, { own: { gates: [throttle, budget] } });
  const chain = (key, user) => post("/v1/gates", key, { gates: ["throttle", "budget"], in: { user } });
  return { ...site, mode: "gates", requests: site.keys.map(chain), counts: {} };
}

export async function tenants() {
  const site = await fleet(SPREAD);
  await site.api("PUT", "/quotas", { default: { queries_per_month: NEVER_REACHED } });
  const check = (key, index) => post("/v1/quotas/check", key, { kind: "queries" }, { "X-Tenant-Id": `tenant-${index}` });
  const used = async (index) => {
    const status = await send("GET", `${site.server.url}/v1/status/quotas?tenant_id=tenant-${index}`, site.token);
    return status.dimensions.queries.used;
  };
  const counts = { "the quotas": () => sumOver(range(site.keys.length), used) };
  return { ...site, requests: site.keys.map(check), counts };
}

// For each agent: two keys, a cap of its own, ten tenants and a history. For every ten, a cap of the organization's.
export async function aged(agents) {
  const caps = range(agents / 10).map((index) => cap(`service-${index}`, `service-${index}/*`, "day"));
  const own = { call_caps: [cap("shell", "bash", "day")] };
  const site = await fleet({ ...SPREAD, agents, keysEach: 2 }, { caps, own });
  const history = readFileSync("scripts/bench/console/history.sql", "utf8");
  const conversations = /\d+(?= AS conversations)/;
  if (!conversations.test(history)) throw new Error("history.sql no longer says how many conversations it writes.");
  await site.script(`\\set agents ${agents}\n${history.replace(conversations, Math.ceil(HISTORY / 8))}`);
  while (!(await site.sql("SELECT timezone FROM report_state"))) await sleep(500);
  const call = (index) => refund(site.keys[index % site.keys.length], { tenant_id: `tenant-${index}` });
  const name = `${agents} agents, ${await site.number("SELECT count(*) FROM calls")} past calls`;
  return { ...site, name, requests: range(agents * 10).map(call) };
}

// Holds 200 live streams open during each run, watching what the console's pages watch.
export async function withTabs(site) {
  const [TABS, TABS_EACH] = [200, 25];
  const tokens = await inParallel(range(TABS / TABS_EACH), (index) => site.addAdmin(`admin-${index}@example.com`));
  const pages = (id) => [`agent=${id}&gates=true`, `agents=true&only=${site.ids}`, "calls=true", "org=true", "tenants=default"];
  const open = async (tab) => {
    const query = pages(site.ids[Math.floor(tab / 5)])[tab % 5];
    const headers = { authorization: `Bearer ${tokens[tab % tokens.length]}` };
    const [stream] = await once(get(`${site.server.url}/api/live?${query}`, { headers, agent: false }), "response");
    if (stream.statusCode !== 200) throw new Error(`/api/live?${query} answered ${stream.statusCode}.`);
    await once(stream, "data");
    return stream.on("error", () => {});
  };
  const during = async (work) => {
    const streams = await Promise.all(range(TABS).map(open));
    const result = await work();
    if (streams.some((stream) => stream.destroyed)) throw new Error("A live stream ended under load.");
    for (const stream of streams) stream.destroy();
    await sleep(1000);
    return result;
  };
  return { ...site, name: `${TABS} tabs`, during };
}
