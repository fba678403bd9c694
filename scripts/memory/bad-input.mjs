// KEYS: sends oversized and deeply nested input to every family of routes, alone and then all at once.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { api } from "../bench/api.mjs";
import { keys, memory } from "./server.mjs";

const MIB = 1 << 20;
const AT_ONCE_MS = 1000;
// What the upstream answers, and Capstan never does.
const TEAPOT = 418;
const [quietKey, ...loudKeys] = keys;
const token = process.env.CAPSTAN_TOKEN;

const upstream = createServer((asked, reply) => asked.resume().on("end", () => reply.writeHead(TEAPOT).end()));
await once(upstream.listen(0, "127.0.0.1"), "listening");
for (const kind of ["openai", "mcp"]) {
  await api("PUT", `/upstreams/${kind}`, { kind, url: `http://127.0.0.1:${upstream.address().port}`, api_key: "none" });
}
await api("PUT", "/agents/soak-1/limits", {
  gates: [{ id: "g", type: "ratelimit", keyExpr: "all", limit: 1, windowSeconds: 60 }],
});

// The body goes only if the server asks for it, so that an early refusal is never lost to a reset.
function post({ path, secret, body, headers }) {
  const began = performance.now();
  const all = { "content-length": body.length, "content-type": "application/json", expect: "100-continue", ...headers };
  if (secret) all.authorization = `Bearer ${secret}`;
  return new Promise((resolve, reject) => {
    const sent = request(`${process.env.CAPSTAN_URL}${path}`, { method: "POST", headers: all, agent: false });
    sent.on("continue", () => sent.end(body)).on("error", reject);
    sent.on("response", async (reply) => {
      const text = (await reply.toArray()).join("");
      sent.destroy();
      // The hook refuses and sheds with a 200.
      const denial = text.includes("Try again shortly") ? 503 : "deny";
      const outcome = text.includes("could not check this call") ? denial : reply.statusCode;
      resolve({ outcome, text, ms: Math.round(performance.now() - began) });
    });
  });
}

const spaces = Buffer.alloc(32 * MIB + 1, " ");
const nested = Buffer.from(`{"model":"m","in":${"[".repeat(30_000)}${"]".repeat(30_000)}}`);
const gzipped = { "content-encoding": "gzip" };
const bomb = gzipSync(Buffer.alloc(256 * MIB));
// Path, credential, the most bytes that it takes, and its refusals of more and of nesting.
const families = (key) => [
  ["/v1/authorize", key, MIB, 413, 422],
  ["/v1/usage", key, MIB, 413, 422],
  ["/v1/quotas/check", key, MIB, 413, 422],
  ["/v1/gates/g", key, MIB, 413, 422],
  ["/v1/hooks/claude-code", key, 16 * MIB, "deny", "deny"],
  ["/v1/traces", key, 16 * MIB, 413, 400],
  ["/mcp/mcp", key, 16 * MIB, 413, 400],
  ["/gateway/openai/v1/chat/completions", key, 32 * MIB, 413, 400],
  ["/api/agents", token, MIB, 413, 422],
  ["/api/limits-file/plan", token, 16 * MIB, 413, 422],
  ["/api/prices/import", token, 32 * MIB, 413, 422],
  ["/api/session", null, 64 << 10, 413, 422],
  ["/_console/sign_in", null, 64 << 10, 413, 422],
];
const refusable = (key) => [
  ...families(key).flatMap(([path, secret, most, tooLarge, tooDeep]) => [
    { what: "oversized", path, secret, body: spaces.subarray(0, most + 1), expected: [tooLarge] },
    { what: "nested", path, secret, body: nested, expected: [tooDeep] },
  ]),
  { what: "gzip bomb", path: "/v1/traces", secret: key, body: bomb, headers: gzipped, expected: [413] },
];

// Within every bound, and as costly to hold as input can be.
const costly = `[${'{"":0},'.repeat(49_000)}${"0,".repeat(340_000)}0]`;
const padding = `"${"x".repeat(14 * MIB)}"`;
const heaviest = [
  ["/v1/authorize", `{"tool":"t","arguments":${costly}}`, [200]],
  ["/v1/gates/g", `{"in":${costly}}`, [200, 404]],
  ["/v1/hooks/claude-code", `{"tool_name":"t","tool_input":[${costly},${padding}]}`, [200]],
  ["/mcp/mcp", `{"id":1,"method":"tools/call","params":{"name":"t","arguments":{"a":${padding}}}}`, [TEAPOT]],
  ["/gateway/openai/v1/chat/completions", `{"model":"m","stream":true,"messages":[${padding},${padding}]}`, [TEAPOT]],
].map(([path, text, expected]) => ({ what: "heavy", path, body: Buffer.from(text), expected }));

async function check(attempt, alsoFine = []) {
  const { outcome, text, ms } = await post(attempt);
  if (![...attempt.expected, ...alsoFine].includes(outcome) || text.includes('"degraded":true')) {
    throw new Error(`${attempt.path}, ${attempt.what}: got ${outcome} ${text.slice(0, 300)}`);
  }
  return { outcome, ms };
}

let slowest = 0;
for (const attempt of refusable(loudKeys[0])) {
  const { ms } = await check(attempt);
  if (ms > AT_ONCE_MS) throw new Error(`${attempt.path}, ${attempt.what}: refused only after ${ms} ms`);
  slowest = Math.max(slowest, ms);
}
console.log(`    ${refusable().length} kinds of bad input, each refused within ${slowest} ms`);

const ordinary = { what: "ordinary", path: "/v1/authorize", secret: quietKey, body: '{"tool":"t"}', expected: [200] };
async function flood(name, attempts) {
  let [isOver, longest] = [false, 0];
  const replies = Promise.all(attempts.map((attempt) => check(attempt, [503]))).finally(() => (isOver = true));
  const meanwhile = async () => {
    for (; !isOver; await sleep(50)) longest = Math.max(longest, (await check(ordinary)).ms);
  };
  const [outcomes] = await Promise.all([replies, meanwhile()]);
  const shed = outcomes.filter(({ outcome }) => outcome === 503).length;
  if (shed === attempts.length) throw new Error(`All of the ${name} were shed.`);
  console.log(
    `    ${attempts.length} ${name} at once, ${shed} shed; another agent waited ${longest} ms at most;`,
    `peak resident memory ${memory("VmHWM")} MB`,
  );
}
await flood("bad requests", [...loudKeys, ...loudKeys].flatMap(refusable));
for (const attempt of heaviest) {
  await flood(`heavy requests to ${attempt.path}`, [...loudKeys, ...loudKeys].map((secret) => ({ ...attempt, secret })));
}
await flood("mixed heavy requests", loudKeys.flatMap((secret) => heaviest.map((attempt) => ({ ...attempt, secret }))));
upstream.close();
