// Times every page on two installations in turn, and then how soon a decision reaches an open stream.
// Each installation is three arguments: its URL, a sign-in link and its file of keys.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { send } from "../api.mjs";

const [WARM_UPS, ROUNDS, DECISIONS] = [3, 21, 15];
const [GOAL_MS, GOAL_RATIO, GOAL_LIVE_MS] = [50, 2, 1000];
// agent-0 and tenant-0 are the busiest.
const PAGES = `
  /overview /approvals /agents /agents?sort=fullest /agents?sort=busiest /agents?search=team-3
  /agents/agent-0 /agents/agent-0/usage /agents/agent-0/activity /agents/agent-0/keys /agents/agent-0/settings
  /limits /tenants /tenants?search=99 /tenants/tenant-0
  /usage /usage?range=30d /usage?range=30d&group_by=tenant /usage?range=30d&group_by=tool
  /activity /activity?decision=refused /activity?tenant=tenant-990 /activity?limit_id=refunds /audit
  /settings /settings/people /settings/prices /settings/organization
  /agents/agent-0/connect /settings/upstreams /settings/sso /settings/notifications
  /api/agents /api/tenants /api/calls /api/audit /api/approvals /api/people /api/exceptions /api/search?search=agent-9
`.trim().split(/\s+/);

// These grow with the data, so they have no goal.
const EXPORTS = `
  /api/usage?range=30d&group_by=day,tenant&format=csv /api/calls?agent=agent-9&format=csv /api/audit?format=csv
  /api/limits-file
`.trim().split(/\s+/);
const REPLAYS = {
  "a cap an hour": { kind: "call_cap", draft: { target: "*", window: "hour", limit: 500 } },
  "a cap per conversation": { kind: "call_cap", draft: { target: "*", window: "conversation", limit: 5 } },
  "a rate": { kind: "rate_limit_rpm", draft: { limit: 20 } },
  "a budget": { kind: "budget", draft: { window: "day", unit: "tokens", limit: 1_000_000 } },
};

async function signIn([url, link, keysFile]) {
  const reply = await fetch(`${url}/api/session/link`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ secret: link.match(/http\S+/)[0].split("/").pop(), password: crypto.randomUUID() }),
  });
  if (!reply.ok) throw new Error(`cannot sign in: ${await reply.text()}`);
  const headers = { cookie: reply.headers.get("set-cookie").split(";")[0] };
  const keys = readFileSync(keysFile, "utf8").trim().split("\n");
  return {
    agents: keys.length,
    get: (path, signal) => fetch(url + path, { headers, redirect: "manual", signal }),
    post: (path, body) => fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) }),
    call: (agent, path, body) => send("POST", `${url}/v1${path}`, keys[agent], body),
  };
}

// Gives every agent and tenant live counters, as the day's traffic would have, and fills the inbox.
async function makeTraffic({ agents, call }) {
  const work = async (agent) => {
    for (let tenant = agent * 10; tenant < agent * 10 + 10; tenant++) {
      const request = { model: "chat-small", input_tokens: 900, max_output_tokens: 300, tenant_id: `tenant-${tenant}` };
      const { id, decision } = await call(agent, "/authorize", request);
      if (decision === "allow") await call(agent, "/usage", { id, input_tokens: 900, output_tokens: 120 });
    }
    for (const tool of ["stripe/refund", "github/get_pr", "bash"]) await call(agent, "/authorize", { tool });
    if (agent % 50 === 0) await call(agent, "/authorize", { tool: "stripe/payout", hold: "Payouts need approval." });
  };
  for (let first = 0; first < agents; first += 50) {
    await Promise.all(Array.from({ length: 50 }, (_, index) => work(first + index)));
  }
}

// The history was written around the engine, so this checks that the engine and the reports can read it.
async function checkHistory({ agents, get }) {
  const read = async (path) => (await get(`/api${path}`)).json();
  const { total } = await read("/usage?range=30d&limit=1");
  if (!(total.calls > agents * 4500)) throw new Error(`The reports hold only ${total.calls} calls.`);
  const { effective } = await read("/agents/agent-0/limits");
  const empty = ["github", "emails", "daily"].filter((id) => !(effective.find((meter) => meter.id === id).used > 0));
  if (empty.length > 0) throw new Error(`Nothing is counted today under ${empty}. Fill the installations again.`);
}

async function timePage({ get, post }, path, body) {
  const began = performance.now();
  const reply = await (body ? post(path, body) : get(path));
  await reply.arrayBuffer();
  if (reply.status !== 200) throw new Error(`${path} answered ${reply.status}`);
  return performance.now() - began;
}

// From sending a call until the stream shows it, with the heaviest pages open beside it.
async function timeLive({ get, call }) {
  const closing = new AbortController();
  const { items } = await (await get("/api/agents?sort=busiest")).json();
  const heavy = await get(`/api/live?org=true&calls=true&agents=true&only=${items.map(({ id }) => id)}`, closing.signal);
  heavy.body.pipeTo(new WritableStream()).catch(() => {});
  const stream = await get("/api/live?agent=agent-0", closing.signal);
  const reader = stream.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  const nextCount = async () => {
    for (;;) {
      const event = unread.match(/data: (\{"agent":.*)\n/);
      if (event) {
        unread = unread.slice(event.index + event[0].length);
        return JSON.parse(event[1]).agent.effective.find(({ id }) => id === "github").used;
      }
      const { value, done } = await reader.read();
      if (done) throw new Error("The stream ended.");
      unread += value;
    }
  };
  const [times, deadline] = [[], setTimeout(() => closing.abort(), 120_000)];
  for (let count = await nextCount(); times.length < DECISIONS; count++) {
    await sleep(Math.random() * 500);
    const began = performance.now();
    await call(0, "/authorize", { tool: "github/get_pr" });
    while ((await nextCount()) <= count);
    times.push(performance.now() - began);
  }
  clearTimeout(deadline);
  closing.abort();
  return times;
}

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];
const row = (name, ...cells) => console.log(name.padEnd(60) + cells.map((cell) => cell.padStart(10)).join(""));

const both = [await signIn(process.argv.slice(2, 5)), await signIn(process.argv.slice(5, 8))];
for (const installation of both) {
  await makeTraffic(installation);
  await checkHistory(installation);
}

const times = PAGES.map(() => [[], []]);
for (let round = -WARM_UPS; round < ROUNDS; round++) {
  for (const [page, path] of PAGES.entries()) {
    for (const side of round % 2 ? [0, 1] : [1, 0]) {
      const time = await timePage(both[side], path);
      if (round >= 0) times[page][side].push(time);
    }
  }
}
row(`Median of ${ROUNDS}, in ms`, "A tenth", "Whole", "Ratio");
for (const [page, path] of PAGES.entries()) {
  const [tenth, whole] = times[page].map(median);
  const misses = whole > GOAL_MS || whole / tenth > GOAL_RATIO;
  row(path, tenth.toFixed(1), whole.toFixed(1), (whole / tenth).toFixed(1), misses ? "misses" : "");
}
const replays = Object.entries(REPLAYS).map(([name, body]) => [`Replay ${name}`, "/api/replay", body]);
for (const [name, path, body] of [...EXPORTS.map((path) => [path, path]), ...replays]) {
  const [tenth, whole] = [await timePage(both[0], path, body), await timePage(both[1], path, body)];
  row(`${name}, once`, tenth.toFixed(0), whole.toFixed(0), (whole / tenth).toFixed(1));
}
const live = [await timeLive(both[0]), await timeLive(both[1])];
const slowest = live.map((all) => Math.max(...all));
row(`A decision shows, median of ${DECISIONS}`, ...live.map((all) => median(all).toFixed(0)));
row("A decision shows, slowest", ...slowest.map((time) => time.toFixed(0)), "", slowest[1] > GOAL_LIVE_MS ? "misses" : "");
