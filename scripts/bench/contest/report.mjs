// Lines of the table: contestant, rate, p50, p99, result, goal and verdict.
const median = (values) => {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
};
const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

export function spread(values, write = figure) {
  const [least, most] = [write(Math.min(...values)), write(Math.max(...values))];
  return least === most ? least : `${write(median(values))} (${least} to ${most})`;
}

const timed = ({ name, runs }) => [name, ...["rate", "p50", "p99"].map((field) => spread(runs.map((run) => run[field])))];
const judged = (goal, isMet) => (goal ? [goal, isMet ? "met" : "missed"] : ["", ""]);

// A line with no timings.
export const fact = (name, result, goal, isMet) => [name, "", "", "", result, ...judged(goal, isMet)];

// A goal judges the ratios of the medians to the baseline's.
export const atLeast = (times) => ({ words: `${times}x or more`, isMet: ({ rate }) => rate >= times });

// The first result is judged, against the second.
export function compare(results, { words, isMet, shown = ["rate"] }) {
  const middle = ({ runs }, field) => median(runs.map((run) => run[field]));
  return results.map((result, place) => {
    const ratio = (field) => middle(result, field) / middle(results[1], field);
    const ratios = { rate: ratio("rate"), p50: ratio("p50"), p99: ratio("p99") };
    const text = shown.map((field) => `${field} ${ratios[field].toFixed(2)}x`).join(", ");
    return [...timed(result), place === 1 ? "baseline" : text, ...judged(place === 0 && words, isMet(ratios))];
  });
}

export const line = (cells) => `| ${cells.join(" | ")} |`;
export const HEADER = `${line(["Row", "Contestant", "Requests a second", "p50, ms", "p99, ms", "Result", "Goal", "Verdict"])}
|---|---|--:|--:|--:|---|---|---|`;
