function setting(name, usual, most) {
  const value = Number(process.env[name] || usual);
  if (!Number.isInteger(value) || value < 1 || value > most) throw new Error(`${name} must be from 1 to ${most}.`);
  return value;
}

export const SECONDS = setting("BENCH_SECONDS", 5, 120);
export const ROUNDS = setting("BENCH_ROUNDS", 3, 25);
export const MINUTES = setting("BENCH_MINUTES", 10, 60);
export const HISTORY = setting("BENCH_HISTORY", 200, 5000);
