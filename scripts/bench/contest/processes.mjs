// The programs and directories of one row. All are gone before the next row begins.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const [children, directories] = [[], []];

export function directory() {
  directories.push(mkdtempSync(`${process.env.BENCH_DISK}/bench.`));
  return directories.at(-1);
}

export async function run(program, args, env) {
  const running = promisify(execFile)(program, args, { env: { ...process.env, ...env } });
  children.push(running.child);
  return (await running).stdout.trim();
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function isListening(port) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

const isRunning = (child) => child.exitCode === null && child.signalCode === null;

// Starts a server with the arguments for a free port, and with none of the caller's settings or proxies.
export async function serve(program, argsFor, env) {
  const port = await freePort();
  const child = spawn(program, argsFor(port), {
    env: { PATH: process.env.PATH, ...env },
    stdio: ["ignore", "ignore", "inherit"],
  });
  await once(child, "spawn");
  children.push(child);
  const deadline = Date.now() + 120_000;
  while (!(await isListening(port))) {
    if (!isRunning(child) || Date.now() > deadline) throw new Error(`${program} did not start.`);
    await sleep(50);
  }
  return { port, pid: child.pid, url: `http://127.0.0.1:${port}` };
}

async function removeAll() {
  // Last first, so that a database outlives its clients.
  for (const child of children.splice(0).reverse()) {
    if (isRunning(child) && child.kill()) await once(child, "exit");
  }
  for (const path of directories.splice(0)) rmSync(path, { recursive: true, force: true });
}

// A signal can ask for this while it is under way, so each call waits for the one before.
let cleaning = Promise.resolve();
export function cleanUp() {
  cleaning = cleaning.then(removeAll);
  return cleaning;
}
