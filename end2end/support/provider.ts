import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export const PROVIDER_KEY = "sk-the-right-one";

/** A model provider on loopback that lists two models to whoever has its key. */
export async function startProvider() {
  const server = createServer((request, response) => {
    response.statusCode = request.headers.authorization === `Bearer ${PROVIDER_KEY}` ? 200 : 401;
    response.end(JSON.stringify({ data: [{ id: "small" }, { id: "large" }] }));
  });
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
