import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const ROOT = resolve(import.meta.dirname, "../..");
export const PASSWORD = "a long enough password";
export const PEOPLE = { admin: "admin", owner: "member", stranger: "member", viewer: "viewer" } as const;
export type Who = keyof typeof PEOPLE;
export const emailOf = (who: Who) => `${who}@example.com`;

const BINARY = process.env.CAPSTAN_BIN ?? join(ROOT, "target/debug/capstan");
const env = { ...process.env, DATABASE_URL: undefined };

/** The built program, on a Postgres of its own. */
export class Capstan {
  url = "";
  /** The one-time link that it printed on starting. */
  link = "";
  /** A runtime key of the agent `support`, once `populate` has run. */
  key = "";
  private directory = "";
  private token = "";
  private server?: ChildProcess;

  async start(...flags: string[]) {
    this.directory = await mkdtemp(join(tmpdir(), "capstan-"));
    const args = ["serve", "--listen", "127.0.0.1:0", "--data-dir", this.directory, ...flags];
    const server = spawn(BINARY, args, { env });
    this.server = server;
    let log = "";
    server.stderr.on("data", (chunk) => {
      log += chunk;
    });
    await once(server, "spawn");
    for await (const line of createInterface(server.stdout)) {
      if (line.includes("/welcome/")) {
        this.link = line.trim();
        this.url = new URL(this.link).origin;
        return;
      }
    }
    throw new Error(`capstan serve ended without printing a link:\n${log}`);
  }

  async stop() {
    if (this.server?.exitCode === null && this.server.kill("SIGTERM")) await once(this.server, "exit");
    await rm(this.directory, { recursive: true, force: true });
  }

  /** Adds one person of each kind, and the agent `support` with its owner and a key. */
  async populate() {
    for (const who of Object.keys(PEOPLE) as Who[]) {
      const link = await this.run("people", "add", "--email", emailOf(who), "--role", PEOPLE[who]);
      const body = { secret: link.split("/").pop(), password: PASSWORD };
      await succeeded(await this.send("POST", "/_console/redeem_link", "", { body }));
    }
    this.token = await this.run("token", "create", "--email", emailOf("admin"));
    await this.api("POST", "/agents", {
      id: "support",
      name: "Support assistant",
      owners: [emailOf("owner")],
    });
    await this.api("POST", "/agents", {
      id: "billing",
      name: "Billing agent",
      owners: [emailOf("stranger")],
    });
    this.key = (await this.api("POST", "/agents/support/keys", { name: "Production" })).key;
  }

  /** Calls the API as the admin, and fails unless that succeeds. */
  async api(method: string, path: string, body?: object) {
    return succeeded(await this.send(method, `/api${path}`, this.token, body));
  }

  /** Asks for a decision, as an agent does. */
  async authorize(request: object, key = this.key) {
    const response = await this.send("POST", "/v1/authorize", key, request);
    return { ...(await response.json()), status: response.status };
  }

  /** Posts to a route under `/v1` as the agent, and fails unless that succeeds. */
  async v1(path: string, body: object) {
    return succeeded(await this.send("POST", `/v1${path}`, this.key, body));
  }

  report(usage: object) {
    return this.v1("/usage", { id: crypto.randomUUID(), ...usage });
  }

  /** Makes a call that waits for a person, and gives its approval's id. */
  async hold(tool: string, more: object = {}): Promise<string> {
    return (await this.authorize({ tool, hold: "The agent's policy asks", ...more })).approval.id;
  }

  send(method: string, path: string, bearer: string, body?: object) {
    const headers = { "content-type": "application/json", authorization: `Bearer ${bearer}` };
    return fetch(this.url + path, { method, headers, body: body && JSON.stringify(body) });
  }

  /** Runs a command of the program, and gives what it printed. */
  async run(...args: string[]) {
    const { stdout } = await promisify(execFile)(BINARY, [...args, "--data-dir", this.directory], { env });
    return stdout.trim();
  }
}

async function succeeded(response: Response) {
  const text = await response.text();
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}: ${text}`);
  return text ? JSON.parse(text) : undefined;
}

export function cap(target: string, limit: number, window: string, action: string, more: object = {}) {
  return { id: `${target} ${window}`, target, limit, window, action, ...more };
}

export function budget(limit: number, unit: string, window: string, per = "agent") {
  return { id: `${per}-${unit}`, per, window, unit, limit };
}
