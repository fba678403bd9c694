import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** A server on loopback that keeps the notices posted to `url`, and answers 404 anywhere else. */
export async function startReceiver() {
  const notices: unknown[] = [];
  const server = createServer(async (request, response) => {
    if (request.url === "/private-path") notices.push(await json(request));
    else response.statusCode = 404;
    response.end();
  });
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/private-path`, notices };
}
