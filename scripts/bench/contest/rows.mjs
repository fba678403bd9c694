// Each row sets up its contestants, measures them, and gives its lines of the table.
import { setTimeout as sleep } from "node:timers/promises";
import { fleet, HOT, range, SPREAD } from "./capstan.mjs";
import { checked, load, post, race } from "./load.mjs";
import { limitador, mockProvider, plainProxy, portkey, transactions } from "./peers.mjs";
import { atLeast, compare, fact, spread } from "./report.mjs";
import { MINUTES, ROUNDS, SECONDS } from "./settings.mjs";
import * as workloads from "./workloads.mjs";

const limiters = async (shape, more) =>
  [await fleet(shape), await limitador(shape), await transactions(shape)].map((one) => ({ ...one, ...more }));
const againstLimiters = (shape, goal, more) => async () => compare(await race(await limiters(shape, more)), goal);
const againstPlain = (workload) => async () =>
  compare(await race([await workload(), { ...(await fleet(SPREAD)), name: "Plain calls" }]), atLeast(0.5));

async function exact() {
  const CAP = 1000;
  const contestants = await limiters({ agents: ROUNDS, keysEach: 1, capSize: CAP }, { mode: "refusals" });
  const runs = await checked(contestants, async () => {
    const runs = contestants.map(() => []);
    for (const round of range(ROUNDS)) {
      for (const [index, one] of contestants.entries()) {
        const run = await load({ ...one, requests: [one.requests[round]] }, 3);
        if (run.refused === 0) throw new Error(`${one.name} allowed all ${run.allowed} calls.`);
        runs[index].push(run);
      }
    }
    return runs;
  });
  const passed = runs.map((all) => all.map(({ allowed }) => allowed));
  if (passed[0].some((allowed) => allowed !== CAP)) throw new Error(`${passed[0]} calls passed a cap of ${CAP}.`);
  return contestants.map(({ name }, index) =>
    fact(name, `${spread(passed[index], String)} passed`, index === 0 && `exactly ${CAP}`, true),
  );
}

async function nodes() {
  const site = await fleet(HOT);
  const three = { ...site, name: "Three nodes", servers: [site.server, await site.addNode(), await site.addNode()] };
  return compare(await race([three, { ...(await fleet(HOT)), name: "One node" }]), atLeast(0.5));
}

const large = async () => compare(await race([await workloads.aged(1000), await workloads.aged(100)]), atLeast(0.8));

async function tabs() {
  const watched = await workloads.withTabs(await fleet(SPREAD));
  return compare(await race([watched, { ...(await fleet(SPREAD)), name: "No tabs" }]), atLeast(0.9));
}

async function gateway() {
  const [mock, site] = [await mockProvider(), await workloads.budgeted()];
  await site.api("PUT", "/upstreams/mock", { kind: "openai", url: mock.url, api_key: "unused" });
  const body = { model: "chat", max_tokens: 16, messages: [{ role: "user", content: "Say hello." }] };
  const chat = (key, prefix, headers) => post(`${prefix}/v1/chat/completions`, key, body, headers);
  // The mock reports 2 output tokens for each request, and one left unsettled would count 16.
  const settled = async () => (await site.number("SELECT coalesce(sum(output), 0) FROM usage_records")) / 2;
  const counts = { ...site.counts, "settled usage": settled };
  const route = { "x-portkey-provider": "openai", "x-portkey-custom-host": `${mock.url}/v1` };
  const contestants = [
    { ...site, counts, requests: site.keys.map((key) => chat(key, "/gateway/mock")) },
    { name: "Portkey", servers: [await portkey()], requests: [chat("unused", "", route)] },
    { name: "nginx", servers: [await plainProxy(mock)], requests: [chat("unused", "")] },
  ];
  return compare(await race(contestants), atLeast(8));
}

function resident(site, name, field, most) {
  const megabytes = site.megabytes(field);
  return fact(name, `${megabytes.toFixed(0)} MB`, `under ${most} MB`, megabytes < most);
}

async function memory() {
  const site = await fleet(SPREAD);
  await sleep(2000);
  const idle = resident(site, "Idle, with 1,000 keys", "VmRSS", 50);
  await checked([site], async () => [[await load(site, SECONDS * ROUNDS)]]);
  return [idle, resident(site, "Peak under load", "VmHWM", 150)];
}

async function endurance() {
  const site = await fleet(SPREAD);
  const bytes = async () => Number(await site.sql("SELECT pg_database_size(current_database())"));
  const [[, run]] = await checked([site], async () => {
    const warmUp = await load(site, 2);
    const before = await bytes();
    return [[warmUp, { ...(await load(site, MINUTES * 60)), grown: (await bytes()) - before }]];
  });
  // A machine's own speed can drift in that time, so the used server then meets a new one.
  const pair = await race([{ ...site, name: "Afterward" }, { ...(await fleet(SPREAD)), name: "A new server" }]);
  const [ratio, rates] = [run.last / run.first, `${spread([run.first])} a second, then ${spread([run.last])}`];
  return [
    fact(`The first and last of ${MINUTES} minutes`, `${rates}: ${ratio.toFixed(2)}x`, "0.8x or more", ratio >= 0.8),
    ...compare(pair, atLeast(0.8)),
    fact("Disk for a million calls, without WAL", `${(run.grown / run.allowed).toFixed(0)} MB`),
    resident(site, "Peak memory", "VmHWM", 150),
  ];
}

const FAST_AND_STEADY = {
  words: "2x or more, p99 no worse",
  shown: ["rate", "p99"],
  isMet: ({ rate, p99 }) => rate >= 2 && p99 <= 1,
};
const PROMPT = { words: "1.25x or less", shown: ["p50"], isMet: ({ p50 }) => p50 <= 1.25 };

export const ROWS = {
  spread: { needs: "limiters", measure: againstLimiters(SPREAD, FAST_AND_STEADY) },
  hot: { needs: "limiters", measure: againstLimiters(HOT, atLeast(2)) },
  refusals: { needs: "limiters", measure: againstLimiters({ ...SPREAD, capSize: 1 }, atLeast(2), { mode: "refusals" }) },
  single: { needs: "limiters", measure: againstLimiters(SPREAD, PROMPT, { connections: 1 }) },
  exact: { needs: "limiters", measure: exact },
  rich: { measure: againstPlain(workloads.rich) },
  reserve: { measure: againstPlain(workloads.reserve) },
  gates: { measure: againstPlain(workloads.gates) },
  tenants: { measure: againstPlain(workloads.tenants) },
  nodes: { measure: nodes },
  large: { measure: large },
  tabs: { measure: tabs },
  gateway: { needs: "gateways", measure: gateway },
  memory: { measure: memory },
  endurance: { onlyIfNamed: true, measure: endurance },
};
