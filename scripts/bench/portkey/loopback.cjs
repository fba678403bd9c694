// Loaded before Portkey, which has no option to bind to one address. It may listen and connect on loopback only.
const { Server, Socket } = require("node:net");

const LOOPBACK = "127.0.0.1";
const { listen } = Server.prototype;
const { connect } = Socket.prototype;

Server.prototype.listen = function (first, ...rest) {
  return listen.call(this, first.port ?? first, LOOPBACK, ...rest.filter((part) => typeof part === "function"));
};

Socket.prototype.connect = function (...parts) {
  const { host } = parts.flat()[0];
  if (host !== LOOPBACK) throw new Error(`Portkey may not connect to ${host}.`);
  return connect.apply(this, parts);
};
