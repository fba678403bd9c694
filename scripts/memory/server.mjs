// The server under test, and the keys of its agents.
import { readFileSync } from "node:fs";

export const keys = readFileSync(process.argv[2], "utf8").trim().split("\n");

// In MB. VmRSS is resident memory now, and VmHWM at its peak.
export function memory(field) {
  const status = readFileSync(`/proc/${process.env.SERVER_PID}/status`, "utf8");
  const found = status.match(new RegExp(`${field}:\\s*(\\d+)`));
  if (!found) throw new Error("The server died.");
  return Math.round((found[1] * 1024) / 1e6);
}
