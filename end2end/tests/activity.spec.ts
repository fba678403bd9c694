import { readFile } from "node:fs/promises";
import type { Page } from "@playwright/test";
import { cap } from "../support/capstan";
import { button, card, field, limitRow } from "../support/console";
import { expect, test } from "../support/fixtures";

const entries = (page: Page) => page.getByRole("list", { name: "Calls" }).getByRole("listitem");
const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });

test("a decision appears in an open log, but moves no row that is being read", async ({ capstan, open }) => {
  const page = await open("/activity", "owner");
  let loads = 0;
  page.on("load", () => loads++);
  await expect(card(page, "Calls")).toContainText("No calls yet");
  await capstan.authorize({ tool: "search", session_id: "c-7" });
  await expect(entries(page)).toHaveText([/Ran\s*search\s*Support assistant/]);

  await button(page, "search").hover();
  await capstan.authorize({ tool: "fetch" });
  await expect(button(page, "Show 1 new call")).toBeVisible();
  await expect(entries(page)).toHaveCount(1);

  await button(page, "search").click();
  await page.mouse.move(0, 0);
  await capstan.authorize({ tool: "summarize" });
  await expect(button(page, "Show 2 new calls")).toBeVisible();
  await expect(entries(page)).toHaveText([/Conversation\s*c-7/]);
  await button(page, "Show 2 new calls").click();
  await expect(entries(page)).toHaveText([/summarize/, /fetch/, /search/]);
  expect(loads).toBe(0);
});

test("a stopped call leads to its limit, and the limit to the calls it stopped", async ({
  capstan,
  open,
}) => {
  await capstan.api("PUT", "/org/limits", { call_caps: [cap("refund", 5, "hour", "block")] });
  await capstan.api("PUT", "/agents/support/limits", { call_caps: [cap("refund", 2, "hour", "block")] });
  for (const tool of ["refund", "refund", "refund", "search"]) await capstan.authorize({ tool });
  const page = await open("/activity", "owner");
  await link(page, "Cap “refund hour”, at 2 of 2").click();

  const [own, inherited] = [limitRow(page, "At most 2 calls"), limitRow(page, "At most 5 calls")];
  await expect(own).toHaveAttribute("aria-current", "true");
  await expect(own).toBeInViewport();
  await expect(inherited).not.toHaveAttribute("aria-current");
  await own.getByRole("link", { name: "Calls it stopped" }).click();
  await expect(entries(page)).toHaveText([/Stopped\s*refund/]);

  await page.goBack();
  await inherited.getByRole("link", { name: "Calls it stopped" }).click();
  await expect(card(page, "Calls")).toContainText("No call matches");
  await link(page, "Remove the filter Limit: refund hour").click();
  await expect(entries(page)).toHaveCount(4);
});

test("rates and tenants' quotas lead to their calls and back", async ({ capstan, open }) => {
  await capstan.api("PUT", "/quotas", { enabled: true });
  await capstan.api("PUT", "/tenants/acme", { quota: { tokens_per_month: 100 } });
  await capstan.report({ model: "some-model", input_tokens: 150, tenant_id: "acme" });
  await capstan.authorize({ model: "some-model", tenant_id: "acme" });
  await capstan.api("PUT", "/org/limits", { rate_limit_rpm_per_key: 0 });
  await capstan.authorize({ tool: "search" });

  const page = await open("/activity", "admin");
  for (const [reason, place] of [
    ["Key’s rate, at 0 of 0", card(page, "Requests a minute, each key")],
    ["Tenant quota tokens_per_month, at 150 of 100", limitRow(page, "Tokens")],
  ] as const) {
    await page.goto("/activity");
    await link(page, reason).click();
    await expect(place).toHaveAttribute("aria-current", "true");
    await place.getByRole("link", { name: "Calls it stopped" }).click();
    await expect(entries(page)).toContainText([reason]);
    await expect(entries(page)).toHaveCount(1);
  }
});

test("filters live in the address, and apply to paging and the export", async ({ capstan, open }) => {
  await capstan.hold("refund", { tenant_id: "acme" });
  for (let n = 0; n < 51; n++) await capstan.authorize({ tool: "search", tenant_id: "a&b" });
  const page = await open("/activity", "viewer");
  await field(page, "Filter by").selectOption("Tenant");
  await field(page, "Value").fill("a&b");
  await field(page, "Value").press("Enter");
  await expect(page).toHaveURL("/activity?tenant=a%26b");
  await link(page, "Next page").click();
  await expect(entries(page)).toHaveText([/search/]);

  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "CSV").click()]);
  expect((await readFile(await download.path(), "utf8")).trim().split("\n")).toHaveLength(1 + 51);

  await field(page, "Outcome").selectOption("Held");
  await link(page, "Clear filters").click();
  await expect(field(page, "Outcome")).toHaveValue("");
  await page.goto("/activity?decision=ask");
  await expect(entries(page)).toHaveText([/Held\s*refund.*The agent asked for approval/]);

  await page.goto("/activity?from=yesterday");
  await expect(page.getByRole("alert")).toContainText("Expected a date");
  await link(page, "Remove the filter From: yesterday").click();
  await expect(entries(page)).toHaveCount(50);
});
