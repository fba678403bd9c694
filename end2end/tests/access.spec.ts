import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { budget, emailOf, PASSWORD, ROOT } from "../support/capstan";
import { expect, test } from "../support/fixtures";
import { CLIENT, startOpenId } from "../support/openid";
import { startProvider } from "../support/provider";

/** Things that exist, for the calls to name. All belong to the agent `support`, or to the admin. */
type Subjects = Record<"key" | "token" | "approval" | "denial" | "secret" | "entry" | "provider", string> &
  Record<"issuer", string> &
  Record<"channel", string> &
  Record<"agentVersion" | "orgVersion" | "quotasVersion" | "pricesVersion", number>;

/** The status for: nobody, a runtime key, a viewer, another agent's owner. */
type Statuses = [number, number, number, number];

const PUBLIC: Statuses = [200, 200, 200, 200];
const SIGNED_IN: Statuses = [401, 401, 200, 200];
const VIEWERS_TOO: Statuses = [401, 401, 200, 403];
const EDITORS: Statuses = [401, 401, 403, 403];
const APPROVERS: Statuses = [401, 401, 403, 404];

const id = "support";
const gate = { id: "throttle", type: "ratelimit", keyExpr: "all", limit: 1, windowSeconds: 60 };
const email = emailOf("owner");

/** In the order that they run. The admin goes last in each, to show that only permission was lacking. */
const ROWS: Record<string, [Statuses, (subjects: Subjects) => object]> = {
  whoami: [SIGNED_IN, () => ({})],
  read_link: [PUBLIC, ({ secret }) => ({ secret })],
  list_tokens: [SIGNED_IN, () => ({})],
  create_token: [SIGNED_IN, () => ({ body: {} })],
  revoke_token: [[401, 401, 404, 404], ({ token }) => ({ id: token })],

  read_agent_limits: [VIEWERS_TOO, () => ({ id })],
  save_agent_limits: [EDITORS, (at) => ({ id, body: { rate_limit_rpm: 9 }, version: at.agentVersion })],
  read_org_limits: [SIGNED_IN, () => ({})],
  save_org_limits: [EDITORS, (at) => ({ body: { rate_limit_rpm: 99 }, version: at.orgVersion })],
  change_exception: [
    EDITORS,
    () => ({ step: "Ask", id, body: { kind: "rate_limit_rpm", value: 200, reason: "A launch" } }),
  ],
  reset_budget: [EDITORS, () => ({ body: { id: "agent-tokens", subject: id } })],
  replay_limit: [VIEWERS_TOO, () => ({ body: { agent: id, kind: "rate_limit_rpm", draft: {} } })],
  try_gate: [VIEWERS_TOO, () => ({ id, body: { gate, in: {} } })],

  read_overview: [SIGNED_IN, () => ({})],
  read_usage: [VIEWERS_TOO, () => ({ id, query: {} })],
  read_activity: [VIEWERS_TOO, () => ({ id, query: {} })],

  read_audit: [SIGNED_IN, () => ({ query: {} })],
  read_restoration: [[401, 401, 403, 404], ({ entry }) => ({ id: entry, side: "before" })],
  restore_version: [[401, 401, 403, 404], ({ entry }) => ({ id: entry, side: "before", version: 0 })],
  find_matches: [SIGNED_IN, () => ({ query: { search: "sup" } })],

  list_tenants: [VIEWERS_TOO, () => ({ query: {} })],
  save_tenant: [EDITORS, () => ({ id: "acme", body: { name: "Acme" }, version: 0 })],
  read_tenant: [VIEWERS_TOO, () => ({ id: "acme" })],
  reset_tenant: [EDITORS, () => ({ id: "acme", query: {} })],
  remove_tenant: [EDITORS, () => ({ id: "acme" })],
  save_quotas: [EDITORS, (at) => ({ body: { fail_open: false }, version: at.quotasVersion })],

  read_prices: [SIGNED_IN, () => ({})],
  save_prices: [
    EDITORS,
    (at) => ({ body: { "some-model": { input: 1, output: 2 } }, version: at.pricesVersion }),
  ],
  reprice_model: [EDITORS, () => ({ body: { model: "some-model" } })],

  list_upstreams: [VIEWERS_TOO, () => ({})],
  save_upstream: [
    EDITORS,
    (at) => ({ name: "main", body: { kind: "openai", url: at.provider }, is_new: true }),
  ],
  test_upstream: [EDITORS, () => ({ name: "main" })],
  delete_upstream: [EDITORS, () => ({ name: "main" })],

  read_notifications: [VIEWERS_TOO, () => ({})],
  save_channel: [EDITORS, ({ channel }) => ({ id: channel, body: { events: [] } })],
  test_channel: [EDITORS, ({ channel }) => ({ id: channel })],
  delete_channel: [EDITORS, ({ channel }) => ({ id: channel })],

  read_inbox: [APPROVERS, ({ approval }) => ({ query: {}, open: approval })],
  read_waiting: [SIGNED_IN, () => ({})],
  answer_calls: [[401, 401, 403, 200], () => ({ body: { ids: [] }, approve: true })],
  approve_call: [APPROVERS, ({ approval }) => ({ id: approval, body: {} })],
  deny_call: [APPROVERS, ({ denial }) => ({ id: denial, body: {} })],

  list_agents: [SIGNED_IN, () => ({ query: {} })],
  read_agent: [VIEWERS_TOO, () => ({ id })],
  read_routes: [VIEWERS_TOO, () => ({ id })],
  create_agent: [EDITORS, () => ({ body: { id: "release" } })],
  update_agent: [EDITORS, () => ({ id, body: { name: "Help desk" } })],
  pause_agent: [EDITORS, () => ({ id })],
  resume_agent: [EDITORS, () => ({ id })],
  list_keys: [VIEWERS_TOO, () => ({ id })],
  create_key: [EDITORS, () => ({ id, body: {} })],
  revoke_key: [EDITORS, ({ key }) => ({ id: key })],

  list_people: [VIEWERS_TOO, () => ({})],
  invite_person: [EDITORS, () => ({ body: { email: "finance@example.com", role: "admin" } })],
  update_person: [EDITORS, () => ({ email, body: { role: "viewer" } })],
  create_link: [EDITORS, () => ({ email })],
  read_holdings: [EDITORS, () => ({ email })],
  deactivate_person: [EDITORS, () => ({ email })],
  reactivate_person: [EDITORS, () => ({ email })],
  read_settings: [SIGNED_IN, () => ({})],
  save_settings: [EDITORS, () => ({ body: { approval_ttl_seconds: 60 } })],
  save_retention: [EDITORS, () => ({ body: { call_days: 365 }, is_sure: false })],
  read_sso: [EDITORS, () => ({})],
  save_sso: [EDITORS, ({ issuer }) => ({ body: { issuer, ...CLIENT } })],
  remove_sso: [EDITORS, () => ({})],

  change_password: [SIGNED_IN, () => ({ body: { current_password: PASSWORD, new_password: PASSWORD } })],
  sign_out: [SIGNED_IN, () => ({})],
};

/** These go by the secret that they are given, so with a wrong one they refuse everybody. */
const BY_SECRET: Record<string, [number, object]> = {
  sign_in: [401, { body: { email: emailOf("admin"), password: "not the password" } }],
  redeem_link: [410, { body: { secret: "not a secret", password: PASSWORD } }],
};

test("every server function has a row here", () => {
  const directory = join(ROOT, "app/console/src");
  const files = readdirSync(directory, { recursive: true, encoding: "utf8" }).filter((f) =>
    f.endsWith(".rs"),
  );
  const attributes = files.flatMap(
    (f) => readFileSync(join(directory, f), "utf8").match(/#\[(\w+::)*server\b[^\]]*/g) ?? [],
  );
  const endpoints = attributes.map(
    (text) => text.match(/prefix = "\/_console",\s+endpoint = "(\w+)"/)?.[1] ?? text,
  );
  expect(endpoints.sort()).toEqual(Object.keys({ ...ROWS, ...BY_SECRET }).sort());
});

test("every server function serves only those whom it should", async ({ capstan, open, playwright }) => {
  const headers = { authorization: `Bearer ${capstan.key}` };
  const callers = [
    await playwright.request.newContext({ baseURL: capstan.url }),
    await playwright.request.newContext({ baseURL: capstan.url, extraHTTPHeaders: headers }),
  ];
  for (const who of ["viewer", "stranger", "admin"] as const) {
    const page = await open("/settings", who);
    callers.push(page.request);
    await page.goto("about:blank");
  }
  const invitation = await capstan.api("POST", "/people", { email: "invited@example.com", role: "viewer" });
  await capstan.api("PUT", "/org/limits", { budgets: [budget(1000, "tokens", "day")] });
  const prices = await callers.at(-1)?.post("/_console/read_prices", { data: {} });
  await capstan.api("PUT", "/tenants/former", {});
  await capstan.api("DELETE", "/tenants/former");
  const channel = { name: "On call", kind: "slack", url: await startProvider() };
  const subjects: Subjects = {
    provider: await startProvider(),
    issuer: await startOpenId(capstan.url),
    entry: String((await capstan.api("GET", "/audit")).items[0].id),
    key: (await capstan.api("POST", "/agents/support/keys", {})).id,
    channel: (await capstan.api("POST", "/channels", channel)).id,
    token: (await capstan.api("POST", "/tokens", {})).id,
    approval: await capstan.hold("stripe/refund"),
    denial: await capstan.hold("github/merge_pr"),
    secret: invitation.link.url.split("/").pop(),
    agentVersion: (await capstan.api("GET", "/agents/support/limits")).version,
    orgVersion: (await capstan.api("GET", "/org/limits")).version,
    quotasVersion: (await capstan.api("GET", "/quotas")).version,
    pricesVersion: (await prices?.json())?.version,
  };
  const statusesOf = async (name: string, data: object) => {
    const statuses = [];
    for (const caller of callers) statuses.push((await caller.post(`/_console/${name}`, { data })).status());
    return statuses;
  };

  for (const [name, [status, data]] of Object.entries(BY_SECRET)) {
    expect.soft(await statusesOf(name, data), name).toEqual(callers.map(() => status));
  }
  for (const [name, [statuses, argumentsFor]] of Object.entries(ROWS)) {
    expect.soft(await statusesOf(name, argumentsFor(subjects)), name).toEqual([...statuses, 200]);
  }
});

test("a call from another site, or one that cannot be read, changes nothing", async ({ capstan, open }) => {
  const { request } = await open("/agents", "admin");
  const headers = { origin: "https://example.com", "sec-fetch-site": "cross-site" };
  expect((await request.post("/_console/pause_agent", { headers, data: { id } })).status()).toBe(403);
  expect((await request.post("/_console/pause_agent", { data: { id: 7 } })).status()).toBe(400);
  expect((await capstan.api("GET", "/agents/support")).paused).toBeNull();
});
