// A contestant is { name, servers, requests }, and may have:
//   connections   128 unless stated
//   mode          how load.lua treats requests and replies: unique, refusals, gates or reserve
//   counts        functions that each read a count, which must rise by one with every allow
//   during        wraps each run
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { directory, run } from "./processes.mjs";
import { ROUNDS, SECONDS } from "./settings.mjs";

const SCRIPT = fileURLToPath(new URL("load.lua", import.meta.url));
// wrk outlasts the load by this much, so that every request is answered and background work ends.
const QUIET_SECONDS = 1;
// In the mode `unique`, this becomes a number that no other request has.
export const UNIQUE = "@".repeat(20);

export function post(path, key, json, headers = {}) {
  const body = JSON.stringify(json);
  const all = { Host: "127.0.0.1", Authorization: `Bearer ${key}`, "Content-Type": "application/json", ...headers };
  const lines = Object.entries({ ...all, "Content-Length": body.length }).map((pair) => pair.join(": "));
  return [`POST ${path} HTTP/1.1`, ...lines, "", body].join("\r\n");
}

export async function load({ name, servers, requests, connections = 128, mode = "" }, seconds) {
  const file = `${directory()}/requests`;
  writeFileSync(file, requests.join("\f"));
  const size = [`-t${servers.length}`, `-c${Math.ceil(connections / servers.length) * servers.length}`];
  const time = [`-d${seconds + QUIET_SECONDS}s`, "--timeout", "30s"];
  const env = { REQUESTS: file, SECONDS: seconds, MODE: mode, PORTS: servers.map(({ port }) => port).join() };
  const output = await run("wrk", [...size, ...time, "--script", SCRIPT, servers[0].url], env);
  const result = JSON.parse(output.split("\n").at(-1));
  const { sent, answered, refused, settled, failed } = result;
  if (failed > 0 || (refused > 0 && mode !== "refusals") || answered !== sent) {
    throw new Error(`${name} left requests unanswered, or gave unexpected replies:\n${output}`);
  }
  return { ...result, rate: answered / seconds, allowed: answered - refused - settled };
}

// Does some runs, and fails unless each of the contestants' counts rose by exactly what it allowed.
export async function checked(contestants, work) {
  const read = ({ counts = {} }) => Promise.all(Object.values(counts).map((count) => count()));
  const before = await Promise.all(contestants.map(read));
  const runs = await work();
  for (const [index, contestant] of contestants.entries()) {
    const allowed = runs[index].reduce((sum, { allowed }) => sum + allowed, 0);
    const after = await read(contestant);
    for (const [place, what] of Object.keys(contestant.counts ?? {}).entries()) {
      const counted = after[place] - before[index][place];
      const words = `${contestant.name}: ${allowed} allowed, ${counted} in ${what}`;
      if (counted !== allowed || allowed === 0) throw new Error(`${words}. (00:00 UTC starts new counts.)`);
      console.error(`    ${words}`);
    }
  }
  return runs;
}

// A warm-up, then the rounds, in an order that reverses each time. Gives each contestant with its runs.
export async function race(contestants) {
  const runs = await checked(contestants, async () => {
    const runs = contestants.map(() => []);
    for (let round = 0; round <= ROUNDS; round++) {
      const order = [...contestants.entries()];
      for (const [index, contestant] of round % 2 ? order.reverse() : order) {
        const work = () => load(contestant, round === 0 ? Math.min(2, SECONDS) : SECONDS);
        runs[index].push(await (contestant.during ? contestant.during(work) : work()));
      }
    }
    return runs;
  });
  return contestants.map(({ name }, index) => ({ name, runs: runs[index].slice(1) }));
}
