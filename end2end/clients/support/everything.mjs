// The reference MCP server cannot be told an address, and would listen on every interface.
import { Server } from "node:net";

const { listen } = Server.prototype;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    const { address, port } = this.address();
    process.stdout.write(`http://${address}:${port}\n`);
  });
};
// Nobody reads its log, which would fill the pipe.
console.log = () => {};

await import("@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js");
