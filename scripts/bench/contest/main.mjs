// Measures the rows that are named, or the usual ones, and prints a Markdown table. A row that fails is left out.
// With --needs, it prints only which peers those rows need.
import { parseArgs } from "node:util";
import { cleanUp } from "./processes.mjs";
import { HEADER, line } from "./report.mjs";
import { ROWS } from "./rows.mjs";

const { values, positionals } = parseArgs({ options: { needs: { type: "boolean" } }, allowPositionals: true });
const all = Object.keys(ROWS);
const names = positionals.length > 0 ? positionals : all.filter((name) => !ROWS[name].onlyIfNamed);
const unknown = names.find((name) => !all.includes(name));
if (unknown) {
  console.error(`error: There is no row ${unknown}. The rows are ${all.join(", ")}.`);
  process.exit(1);
}
if (values.needs) {
  console.log(names.map((name) => ROWS[name].needs).join(" "));
  process.exit(0);
}

let isStopping = false;
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => {
    isStopping = true;
    cleanUp();
  });
}

const table = [HEADER];
for (const name of names) {
  console.error(`==> ${name}`);
  try {
    const lines = (await ROWS[name].measure()).map((cells) => line([name, ...cells]));
    console.error(lines.map((text) => `    ${text}`).join("\n"));
    table.push(...lines);
  } catch (error) {
    console.error(`error: ${name}: ${error.message}`);
    process.exitCode = 1;
  }
  await cleanUp();
  if (isStopping) break;
}
console.log(table.join("\n"));
