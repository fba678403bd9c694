import type { Page } from "@playwright/test";
import { budget, type Capstan, cap, emailOf } from "../support/capstan";
import { button, card, sidebarLink } from "../support/console";
import { expect, isLive, test } from "../support/fixtures";
import { startOpenId } from "../support/openid";
import { startReceiver } from "../support/receiver";

/**
 * Leaves an attribute in either quotes, a script, a title and a textarea, then adds an element.
 * It has no spaces, so it can be a tool's name, and with a short label it fits the shortest field.
 */
const markup = (label: string) => `"x-pwn='x-pwn=></script></title></textarea><x-pwn>&lt;${label}`;
/** The rest needs a longer field. `<!--<script>` makes a parser miss the script's own end. */
const prose = (label: string) =>
  `${markup(label)} <img src=x onerror=alert(1)> \\u003c \${alert(1)} \` <!--<script> [a](javascript:alert(1))`;
const EMAIL = `"x-pwn='x-pwn=&lt/?#@example.com`;
const [TOOL, TENANT, SESSION, MODEL] = [markup("tool"), markup("ten"), markup("conv"), markup("model")];
const CAP = cap(TOOL, 1, "day", "ask", { id: markup("cap") });
const GATE = { id: markup("gate"), type: "ratelimit", keyExpr: "$in.in", limit: 9, windowSeconds: 86400 };

/** Puts markup in every field that takes it, and returns each address with the markup that it shows. */
async function fill(capstan: Capstan): Promise<[string, ...string[]][]> {
  const api = capstan.api.bind(capstan);
  const [{ url }, issuer] = [await startReceiver(), await startOpenId(capstan.url)];
  const tenant = `/tenants/${encodeURIComponent(TENANT)}`;
  await api("POST", "/people", { email: EMAIL, name: markup("person"), role: "member" });
  await api("PUT", `/people/${emailOf("admin")}`, { name: markup("me") });
  await api("PUT", "/agents/support", { name: markup("agent"), owners: [EMAIL], tenants: [TENANT] });
  await api("POST", "/agents/support/keys", { name: markup("key"), person: EMAIL, tenant: TENANT });
  await api("POST", "/tokens", { name: markup("token") });
  await api("PUT", tenant, { name: markup("name"), quota: { tokens_per_month: 5000 } });
  await api("PUT", "/prices", { [markup("price")]: { input: 1, output: 2 } });
  await api("PUT", "/upstreams/files", { kind: "mcp", url: `${url}/'x-pwn='&lt;` });
  await api("POST", "/channels", { name: markup("chan"), kind: "webhook", url });
  const groups = { admin_groups: [markup("group")], groups_claim: markup("claim") };
  await api("PUT", "/org/sso", { issuer, client_id: markup("client"), ...groups });
  const budgets = [{ ...budget(250, "dollars", "month"), id: markup("budget") }];
  await api("PUT", "/org/limits", { call_caps: [CAP], budgets });
  const gates = [GATE, { ...GATE, id: "literal", keyExpr: markup("expr") }];
  await api("PUT", "/agents/support/limits", { gates });
  await capstan.v1(`/gates/${encodeURIComponent(GATE.id)}`, { in: markup("bucket") });
  const report = { id: markup("report"), subject: markup("subject"), tenant_id: TENANT };
  await capstan.report({ ...report, model: MODEL, input_tokens: 1200 });

  const request = { kind: "call_cap", limit_id: CAP.id, value: 50, reason: prose("reason") };
  const declined = await api("POST", "/agents/support/exception-requests", request);
  await api("POST", `/exceptions/${declined.id}/decline`, { note: prose("declined") });
  await api("POST", "/agents/support/exception-requests", request);

  const call = { session_id: SESSION, tenant_id: TENANT, arguments: { [markup("arg")]: [prose("value")] } };
  await capstan.authorize({ ...call, tool: TOOL, call_id: markup("call") });
  const denied = await capstan.hold(TOOL, { ...call, arguments: {} });
  await api("POST", `/approvals/${denied}/deny`, { note: prose("note") });
  const held = await capstan.hold(TOOL, { ...call, hold: prose("why") });
  const query = new URLSearchParams({ session_id: SESSION, tenant: TENANT, name: TOOL });
  return [
    ["/overview", markup("agent"), TOOL],
    ["/usage?group_by=tenant", TENANT],
    ["/usage?group_by=model", MODEL],
    ["/activity", TOOL],
    [`/activity?${query}`, TOOL],
    ["/agents", markup("agent")],
    ["/agents/support", TOOL, GATE.id, markup("bucket"), prose("reason")],
    ["/agents/support/usage", MODEL],
    ["/agents/support/activity", TOOL],
    ["/agents/support/connect", markup("agent")],
    ["/agents/support/keys", markup("key"), EMAIL, TENANT],
    ["/agents/support/settings", markup("agent")],
    ["/approvals", TOOL, prose("reason")],
    [`/approvals/${held}`, SESSION, TENANT, prose("why"), "<x-pwn>&lt;arg", "<x-pwn>&lt;value"],
    [`/approvals/${denied}?tab=decided`, prose("note")],
    ["/limits", TOOL],
    ["/tenants", markup("name")],
    [`/tenants?search=${encodeURIComponent(TENANT)}`, markup("name")],
    [tenant, markup("name"), TENANT],
    ["/audit", TOOL],
    [`/audit?search=${encodeURIComponent(prose("search"))}`],
    ["/settings", markup("token")],
    ["/settings/people", markup("person"), EMAIL],
    ["/settings/prices", markup("price"), MODEL],
    ["/settings/upstreams", "'x-pwn='&lt;"],
    ["/settings/notifications", markup("chan")],
    ["/settings/sso"],
    ["/settings/organization"],
  ];
}

async function expectOnlyText(page: Page, texts: string[] = []) {
  for (const text of texts) await expect.soft(page.locator("body"), page.url()).toContainText(text);
  const injected = await page.evaluate(() =>
    [...document.querySelectorAll("*")]
      .filter((it) => it.matches("x-pwn, [x-pwn], [onerror], [href^='javascript:']"))
      .map((it) => it.outerHTML.slice(0, 200)),
  );
  expect.soft(injected, page.url()).toEqual([]);
}

test("markup in every name, argument and note shows as text", async ({ browser, capstan, open }) => {
  test.setTimeout(600_000);
  const watchers = [await open("/approvals", "admin"), await open("/agents/support", "admin")] as const;
  const pages = await fill(capstan);

  await test.step("in live updates", async () => {
    await expectOnlyText(watchers[0], [TOOL, prose("reason")]);
    await expectOnlyText(watchers[1], [TOOL, markup("bucket"), prose("reason")]);
    await watchers[1].close();
  });
  const page = watchers[0];

  await test.step("as the server renders it", async () => {
    const storageState = await page.context().storageState();
    const context = await browser.newContext({ baseURL: capstan.url, storageState });
    // Hydration would mend some of what the server got wrong.
    await context.route("**/pkg/*.{js,wasm}", (route) => route.abort());
    const plain = await context.newPage();
    for (const [path, ...texts] of pages) {
      await plain.goto(path);
      await expectOnlyText(plain, texts);
    }
    await plain.goto("/agents/support");
    await expect.soft(plain).toHaveTitle(`(2) ${markup("agent")} · Capstan`);
    await context.close();
  });

  await test.step("once hydrated from the data in the page", async () => {
    for (const [path, ...texts] of pages) {
      await page.goto(path);
      await isLive(page);
      await expectOnlyText(page, texts);
    }
  });

  await test.step("as the browser renders it", async () => {
    page.on("load", () => expect.soft(page.url(), "was loaded anew").toBe(""));
    for (const [path, ...texts] of pages) {
      await page.evaluate((href) => {
        const link = document.body.appendChild(Object.assign(document.createElement("a"), { href }));
        link.click();
        link.remove();
      }, path);
      await expect(page).toHaveURL(path);
      await expect(page.locator('[aria-busy="true"]')).toHaveCount(0);
      await expectOnlyText(page, texts);
    }
  });

  await test.step("in links, details and search", async () => {
    await sidebarLink(page, "Tenants").click();
    await page.getByRole("link", { name: markup("name") }).click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(markup("name"));
    await sidebarLink(page, "Activity").click();
    await button(page, TOOL).first().click();
    await expectOnlyText(page, [SESSION]);
    await sidebarLink(page, "Approvals").click();
    await button(card(page, "Requests for exceptions"), "Grant").click();
    await expectOnlyText(page, [prose("reason")]);
    await page.keyboard.press("Escape");
    await page.keyboard.press("Control+k");
    await page.keyboard.type("<x-pwn>");
    await expect(page.getByRole("listbox")).toContainText(markup("agent"));
    await expectOnlyText(page);
  });
});
