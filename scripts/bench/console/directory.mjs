// Makes that many agents, with people, limits and keys, through the API. Prints one key for each agent.
import { api } from "../api.mjs";

const count = Number(process.argv[2]);
const person = (index) => `team-${index % (count / 10)}@example.com`;
const cap = (id, target, window, limit) => ({ id, target, window, limit, action: "block" });
const budget = (id, per, window, unit, limit) => ({ id, per, window, unit, limit });

await api("PUT", "/prices", { "chat-large": { input: 2.5, output: 10 }, "chat-small": { input: 0.25, output: 2 } });
await api("PUT", "/quotas", { default: { qps: 500, tokens_per_month: 500_000_000, dollars_per_month: 5000 } });
await api("PUT", "/org/limits", {
  call_caps: [
    cap("refunds", "stripe/refund", "hour", 200),
    cap("github", "github/*", "day", 10_000),
    cap("emails", "gmail/send_email", "conversation", 20),
  ],
  rate_limit_rpm: 6000,
  rate_limit_rpm_per_key: 3000,
  rate_limit_rpm_per_user: 3000,
  budgets: [
    budget("monthly", "org", "month", "dollars", 20_000),
    budget("daily", "agent", "day", "dollars", 100),
    budget("personal", "person", "day", "tokens", 100_000_000),
  ],
});
for (let index = 0; index < count / 10; index++) {
  await api("POST", "/people", { email: person(index), role: "member" });
}
for (let index = 0; index < count; index++) {
  const id = `agent-${index}`;
  // An agent's number is its rank in traffic. Its name says nothing of that.
  await api("POST", "/agents", { id, name: `Assistant ${(index * 7919) % 10_007}`, owners: [person(index)] });
  console.log((await api("POST", `/agents/${id}/keys`, { name: "Service" })).key);
  await api("POST", `/agents/${id}/keys`, { name: "Personal", person: person(index) });
  if (index % 5 === 0) {
    await api("PUT", `/agents/${id}/limits`, {
      call_caps: [cap("shell", "bash", "day", 10_000)],
      budgets: [budget("own", "agent", "month", "dollars", 2000)],
    });
  }
}
