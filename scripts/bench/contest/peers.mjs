// What Capstan is compared with.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { install, range, refund } from "./capstan.mjs";
import { directory, run, serve } from "./processes.mjs";

async function limiter(name, kind, store, { agents, keysEach, capSize }) {
  const server = await serve(process.env.BENCH_PEERS, (port) => [kind, store, port, capSize]);
  const requests = range(agents * keysEach).map((index) => refund(`agent-${index % agents}.${index}`));
  return { name, servers: [server], requests };
}

export async function limitador(shape) {
  const options = ["--bind", "127.0.0.1", "--save", "", "--appendonly", "no", "--dir", directory()];
  const { port } = await serve("redis-server", (port) => ["--port", port, ...options]);
  return limiter("Limitador on Redis", "limitador", `redis://127.0.0.1:${port}`, shape);
}

// An idle Capstan lends its Postgres, so that both have the same settings.
export async function transactions(shape) {
  const { sql, socket } = await install();
  await sql("CREATE DATABASE peer");
  return limiter("A transaction each", "postgres", `host='${socket}' user=capstan dbname=peer`, shape);
}

function nginx(location, upstream = "") {
  const home = directory();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  return serve("nginx", (port) => {
    const site = `server { listen 127.0.0.1:${port}; location / { ${location} } }`;
    const http = `access_log off; keepalive_requests 1000000000; ${temporary.join(" ")} ${upstream} ${site}`;
    const main = "daemon off; master_process off; pid pid; events { worker_connections 4096; }";
    writeFileSync(`${home}/nginx.conf`, `${main} http { ${http} }`);
    return ["-p", home, "-c", "nginx.conf", "-e", "stderr"];
  });
}

export function mockProvider() {
  const reply = {
    id: "chatcmpl-$request_id",
    object: "chat.completion",
    created: 1_700_000_000,
    model: "chat",
    choices: [{ index: 0, message: { role: "assistant", content: "Hello." }, finish_reason: "stop" }],
    usage: { prompt_tokens: 9, completion_tokens: 2, total_tokens: 11 },
  };
  return nginx(`default_type application/json; return 200 '${JSON.stringify(reply)}';`);
}

export const plainProxy = ({ port }) =>
  nginx(
    'proxy_pass http://mock; proxy_http_version 1.1; proxy_set_header Connection "";',
    `upstream mock { server 127.0.0.1:${port}; keepalive 256; keepalive_requests 1000000000; }`,
  );

export async function portkey() {
  const home = fileURLToPath(new URL("../portkey", import.meta.url));
  const args = ["--require", `${home}/loopback.cjs`, `${home}/node_modules/@portkey-ai/gateway/build/start-server.js`];
  const server = await serve("node", (port) => [...args, "--headless", `--port=${port}`], { NODE_ENV: "production" });
  const sockets = (await run("ss", ["-Hltnp"])).split("\n").filter((line) => line.includes(`pid=${server.pid},`));
  if (sockets.length !== 1 || !sockets[0].includes(` 127.0.0.1:${server.port} `)) {
    throw new Error(`Portkey is not confined to loopback: ${sockets}`);
  }
  return server;
}
