// KEYS SECONDS: sends ever-new conversation ids, and fails unless the server's memory stays flat.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { send } from "../bench/api.mjs";
import { keys, memory } from "./server.mjs";

const A_SECOND = 200;
// The writer's cache fills and empties about every four minutes at this rate, so peaks are compared.
const TOLERATED_MB = 16;
const seconds = Number(process.argv[3]);

async function ask(_, number) {
  const call = { tool: "stripe/refund", session_id: randomUUID() };
  const reply = await send("POST", `${process.env.CAPSTAN_URL}/v1/authorize`, keys[number % keys.length], call);
  if (reply.decision !== "allow") throw new Error(`Not allowed: ${JSON.stringify(reply)}`);
}

const samples = [];
for (let second = 1; second <= seconds; second++) {
  await Promise.all([sleep(1000), ...Array.from({ length: A_SECOND }, ask)]);
  samples.push(memory("VmRSS"));
  if (second % Math.ceil(seconds / 10) === 0) console.log(`    ${second * A_SECOND} conversations: ${samples.at(-1)} MB`);
}
const [first, second] = [samples.slice(0, seconds / 2), samples.slice(seconds / 2)].map((half) => Math.max(...half));
console.log(`    peak resident memory: ${first} MB in the first half, ${second} MB in the second`);
if (second > first + TOLERATED_MB) throw new Error(`Memory grew by more than ${TOLERATED_MB} MB.`);
