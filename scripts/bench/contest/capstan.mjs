// A fresh Capstan on a private Postgres, and the plain load on it.
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { blake3 } from "@noble/hashes/blake3";
import { send } from "../api.mjs";
import { post } from "./load.mjs";
import { directory, run, serve } from "./processes.mjs";

export const NEVER_REACHED = 1_000_000_000;
export const range = (length) => Array.from({ length }, (_, index) => index);
export const cap = (id, target, window, limit = NEVER_REACHED) => ({ id, target, window, limit, action: "block" });
export const refund = (key, more) => post("/v1/authorize", key, { tool: "stripe/refund", ...more });
export const SPREAD = { agents: 100, keysEach: 10, capSize: NEVER_REACHED };
export const HOT = { ...SPREAD, agents: 1, keysEach: 1 };

export async function inParallel(items, work) {
  const [results, queue] = [[], items.entries()];
  const worker = async () => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await Promise.all(range(8).map(worker));
  return results;
}

export const sumOver = async (items, read) => (await inParallel(items, read)).reduce((sum, one) => sum + one, 0);

export async function install() {
  const home = directory();
  const env = { CAPSTAN_DATA_DIR: home, CAPSTAN_DEMO: "false", CAPSTAN_LOG: "error" };
  env.CAPSTAN_POSTGRES_BIN = process.env.POSTGRES_BIN;
  const program = process.env.CAPSTAN_BIN;
  const start = (more) => serve(program, (port) => ["serve", "--listen", `127.0.0.1:${port}`], { ...env, ...more });
  const server = await start();
  await fetch(`${server.url}/readyz`);
  const socket = `${home}/postgres/data`;
  const psql = ["--no-psqlrc", "-Atq", "--set=ON_ERROR_STOP=1", "-h", socket, "-p5432", "-Ucapstan", "-dpostgres"];
  const sql = (text) => run("psql", [...psql, "-c", text]);
  const durability = await sql("SELECT current_setting('fsync'), current_setting('synchronous_commit')");
  if (durability !== "on|on") throw new Error(`fsync and synchronous_commit are ${durability}.`);
  // A Postgres that has been busy reuses its log's files. A new one stalls while it makes each.
  await sql("DO $$ BEGIN FOR n IN 1..24 LOOP PERFORM pg_logical_emit_message(false, '', ''), pg_switch_wal(); END LOOP; END $$");
  await sql("CHECKPOINT");
  const addAdmin = async (email) => {
    await run(program, ["people", "add", "--email", email, "--role", "admin"], env);
    return run(program, ["token", "create", "--email", email], env);
  };
  const token = await addAdmin("admin@example.com");
  return {
    server,
    socket,
    token,
    sql,
    addAdmin,
    script: (text) => {
      writeFileSync(`${home}/script.sql`, text);
      return run("psql", [...psql, `--file=${home}/script.sql`]);
    },
    // Reading the log of calls files the records.
    number: async (query) => {
      await send("GET", `${server.url}/api/calls?limit=1`, token);
      return Number(await sql(query));
    },
    api: (method, path, body) => send(method, `${server.url}/api${path}`, token, body),
    addNode: () => start({ DATABASE_URL: `postgres://capstan@localhost:5432/postgres?host=${socket}` }),
    // VmRSS is resident memory now, and VmHWM its peak.
    megabytes: (field) =>
      (readFileSync(`/proc/${server.pid}/status`, "utf8").match(`${field}:\\s+(\\d+)`)[1] * 1024) / 1e6,
  };
}

// In SQL, since each change through the API makes the server load its policy again. The rest are copies of agent-0.
async function addAgents(site, ids, own) {
  await site.api("POST", "/agents", { id: ids[0] });
  if (own) await site.api("PUT", `/agents/${ids[0]}/limits`, own);
  await site.sql(`
    INSERT INTO agents SELECT copy.* FROM agents, generate_series(1, ${ids.length - 1}) n,
      jsonb_populate_record(NULL::agents, replace(to_jsonb(agents)::text, 'agent-0', 'agent-' || n)::jsonb) copy`);
}

async function addKeys(site, ids, keysEach) {
  const keys = range(ids.length * keysEach).map(() => `cpk_${randomBytes(20).toString("hex")}`);
  const rows = keys.map((key, index) => {
    // The names that console/history.sql looks for.
    const name = ["Service", "Personal"][Math.floor(index / ids.length)] ?? "Other";
    const hash = Buffer.from(blake3(key)).toString("hex");
    return `(gen_random_uuid(), '${ids[index % ids.length]}', '${name}', '\\x${hash}', 'cpk_', now())`;
  });
  await site.script(`INSERT INTO runtime_keys (id, agent_id, name, secret_hash, hint, created_at) VALUES ${rows}`);
  return keys;
}

// Three limits on a refund: a cap, the agent's rate and the key's. Key N belongs to agent N modulo their number.
export async function fleet({ agents, keysEach, capSize }, { caps = [], own } = {}) {
  const site = await install();
  const ids = range(agents).map((index) => `agent-${index}`);
  await addAgents(site, ids, own);
  const keys = await addKeys(site, ids, keysEach);
  // Last, so that the server then loads the agents and keys too.
  await site.api("PUT", "/org/limits", {
    call_caps: [cap("refunds", "stripe/refund", "day", capSize), ...caps],
    rate_limit_rpm: NEVER_REACHED,
    rate_limit_rpm_per_key: NEVER_REACHED,
  });
  const used = async (id) =>
    (await site.api("GET", `/agents/${id}/limits`)).effective.find((limit) => limit.id === "refunds").used;
  return {
    ...site,
    ids,
    keys,
    name: "Capstan",
    servers: [site.server],
    requests: keys.map((key) => refund(key)),
    counts: { "the caps": () => sumOver(ids, used), "call records": () => site.number("SELECT count(*) FROM calls WHERE outcome = 'allow'") },
  };
}
