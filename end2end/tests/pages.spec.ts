import AxeBuilder from "@axe-core/playwright";
import type { Locator, Page } from "@playwright/test";
import { budget, type Capstan, cap } from "../support/capstan";
import { button, draftCap, field } from "../support/console";
import { expect, isLive, test } from "../support/fixtures";

/** Gives every page something to show, and returns each address with some of its data. */
async function pagesOf(capstan: Capstan): Promise<[string, string][]> {
  const call_caps = [cap("stripe/refund", 1, "hour", "block"), cap("send_email", 1, "conversation", "ask")];
  await capstan.api("PUT", "/org/limits", { call_caps, rate_limit_rpm: 600, rate_limit_rpm_per_key: 100 });
  await capstan.api("PUT", "/org/limits", { budgets: [budget(250, "dollars", "month")] });
  const gates = [{ id: "throttle", type: "ratelimit", keyExpr: "$in.in.id", limit: 30, windowSeconds: 3600 }];
  await capstan.api("PUT", "/agents/support/limits", { gates });
  await capstan.v1("/gates/throttle", { in: { id: "u-1" } });
  await capstan.api("PUT", "/tenants/acme", { name: "Acme", quota: { tokens_per_month: 5000 } });
  await capstan.api("PUT", "/upstreams/files", { kind: "mcp", url: `https://example.com/${"x".repeat(90)}` });
  await capstan.report({ model: "house-model", input_tokens: 1200, tenant_id: "acme" });
  for (const tool of ["stripe/refund", "stripe/refund", "send_email"]) {
    await capstan.authorize({ tool, session_id: "c-1" });
  }
  const email = { tool: "send_email", session_id: "c-1", arguments: { to: "x".repeat(200) } };
  const { approval } = await capstan.authorize(email);
  return [
    ["/overview", "send_email"],
    ["/usage?group_by=tenant&from=2020-01-01", "acme"],
    ["/activity", "at 1 of 1"],
    ["/agents/support/usage", "house-model"],
    ["/agents/support/activity?session_id=c-1", "stripe/refund"],
    ["/agents", "Billing agent"],
    ["/agents/support", "1 call stopped this hour"],
    ["/agents/billing", "Waiting for a call"],
    ["/agents/support/connect", "/v1/hooks/claude-code"],
    ["/agents/support/keys", "Production"],
    ["/agents/support/settings", "stranger@example.com"],
    ["/approvals", "send_email"],
    [approval.url, "c-1"],
    ["/limits", "Support assistant"],
    ["/tenants", "Acme"],
    ["/tenants/acme", "Overridden"],
    ["/audit", "set the override for tokens to 5,000"],
    ["/settings/prices", "house-model"],
    ["/settings/upstreams", "No key"],
    ["/settings/notifications", "No channels"],
    ["/settings", "Revoke"],
    ["/settings/people", "viewer@example.com"],
    ["/settings/sso", "/sso/callback"],
    ["/settings/organization", "Time zone"],
  ];
}

async function expectUsable(page: Page) {
  // What is about to be replaced is dimmed on purpose, so its contrast is judged once it is at rest.
  const isAtRest = () =>
    !document.querySelector('[aria-busy="true"]') &&
    !document.getAnimations().some((animation) => animation instanceof CSSTransition);
  await expect.poll(() => page.evaluate(isAtRest)).toBe(true);
  const { violations } = await new AxeBuilder({ page })
    .options({ rules: { "target-size": { enabled: true } } })
    .analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const findings = serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
  expect.soft(findings, page.url()).toEqual([]);
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  expect.soft(overflow, `${page.url()} scrolls sideways`).toBeLessThanOrEqual(0);
}

for (const colorScheme of ["light", "dark"] as const) {
  for (const width of [1400, 375]) {
    test.describe(`${colorScheme}, ${width} px`, () => {
      test.use({ colorScheme, viewport: { width, height: 900 } });

      test("every page fits, and has no serious accessibility fault", async ({ capstan, open }) => {
        test.setTimeout(600_000);
        const page = await open("/agents", "admin");
        for (const [path] of await pagesOf(capstan)) {
          await page.goto(path);
          await isLive(page);
          await expectUsable(page);
        }
        for (const [path, editor] of [
          ["/limits", "Add a budget"],
          ["/agents/support", "Add a gate"],
          ["/tenants", "Edit defaults"],
          ["/tenants/acme", "Edit"],
          ["/settings/prices", "Add a model"],
          ["/settings/prices", "Import"],
          ["/settings/upstreams", "Add"],
          ["/settings/notifications", "Add"],
        ] as const) {
          await page.goto(path);
          await button(page, editor).first().click();
          await expect(button(page, "Cancel")).toBeVisible();
          await expectUsable(page);
        }
        await page.goto("/activity");
        await button(page, "send_email").first().click();
        await expectUsable(page);
        await page.goto("/audit");
        await page.getByText("set the override for tokens").click();
        await expectUsable(page);
        await button(page, "Restore the version after").click();
        await expect(page.getByText("same as today")).toBeVisible();
        await expectUsable(page);
        await page.goto("/approvals");
        await field(page, "Select all").check();
        await button(page, "Review").click();
        await expectUsable(page);
        await page.keyboard.press("Escape");
        await page.keyboard.press("Control+k");
        await expect(page.getByRole("listbox")).toBeVisible();
        await expectUsable(page);
        await page.goto("/agents/support");
        await draftCap(page, "50", "stripe/refund");
        await expectUsable(page);
        await field(page, "Tool").fill("s");
        await expect(page.getByRole("listbox")).toBeVisible();
        await expectUsable(page);
        await button(page, "Pause agent").click();
        await expectUsable(page);
        await expectUsable(await open("/sign-in"));
      });
    });
  }
}

test("every page arrives with its data, under a content security policy", async ({ capstan, open }) => {
  const { request } = await open("/agents", "admin");
  for (const [path, data] of await pagesOf(capstan)) {
    const response = await request.get(path);
    expect((await response.text()).match(/<main.*<\/main>/s)?.[0], path).toContain(data);
    expect(response.headers()["content-security-policy"]).toMatch(/script-src 'self' 'nonce-[\w-]+' 'wasm/);
  }
  expect((await request.get("/nowhere")).status()).toBe(404);
  expect((await request.get("/agents/nobody")).status()).toBe(404);
});

test("what is typed before the page hydrates is kept", async ({ open }) => {
  const page = await open("/agents", "admin");
  let hydrate = () => {};
  const held = new Promise<void>((resolve) => {
    hydrate = resolve;
  });
  await page.route("**/*.wasm", (route) => held.then(() => route.continue()));
  await page.goto("/agents/support/settings", { waitUntil: "domcontentloaded" });
  await field(page, "Name").fill("Help desk");
  await expect(button(page, "Save")).toBeDisabled();
  hydrate();
  await button(page, "Save").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Help desk");
});

test("every page is reached by its link, with no reload, and leaves nothing behind", async ({
  capstan,
  open,
}) => {
  await pagesOf(capstan);
  const page = await open("/agents", "admin");
  let loads = 0;
  page.on("load", () => loads++);
  const main = page.getByRole("main");
  const visit = async (scope: Locator, link: string, shows: string) => {
    await scope.getByRole("link", { name: link }).click();
    await expect(main).toContainText(shows);
  };
  const sidebar = page.getByRole("navigation", { name: "Main" });

  for (const agent of ["Support assistant", "Billing agent"]) {
    await visit(main, agent, "Call caps");
    await visit(main, "Settings", "Acts for");
    await expect(field(page, "Name")).toHaveValue(agent);
    await visit(main, "Usage", "Total spend");
    await visit(main, "Activity", "Newest first");
    await visit(main, "Keys", "Runtime keys");
    await visit(main, "Agents", "Fullest limit");
  }
  await visit(sidebar, "Approvals", "wants to call");
  await visit(main, "Decided", "Nothing decided yet");
  await visit(sidebar, "Overview", "Nearest to full");
  await visit(sidebar, "Usage", "Total spend");
  await visit(sidebar, "Activity", "Newest first");
  await visit(sidebar, "Tenants", "Fullest quota");
  await visit(main, "Acme", "Overridden");
  await visit(sidebar, "Settings", "API tokens");
  await visit(main, "People", "viewer@example.com");
  await visit(main, "Prices", "Fallback price");
  await visit(main, "Organization", "Time zone");
  await visit(sidebar, "Limits", "each person");
  await capstan.authorize(
    { tool: "stripe/refund" },
    (await capstan.api("POST", "/agents/billing/keys", {})).key,
  );
  await expect(main).toContainText("Billing agent");

  await page.goBack();
  await expect(field(page, "Time zone")).toHaveValue("UTC");
  await expect(page).toHaveTitle("(1) Settings · Capstan");
  expect(loads).toBe(0);
});
