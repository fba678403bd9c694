import { text } from "node:stream/consumers";
import { cap } from "../support/capstan";
import { button, field, limitRow, sidebarLink } from "../support/console";
import { expect, isLive, test } from "../support/fixtures";

const LIMITS = "/agents/support/limits";
const refunds = (limit: number) => ({ call_caps: [cap("stripe/refund", limit, "hour", "block")] });

test("an owner reads a change in words, and restores what was there before", async ({ capstan, open }) => {
  await capstan.api("PUT", LIMITS, refunds(20));
  await capstan.api("PUT", LIMITS, refunds(10));
  await capstan.api("PUT", LIMITS, { rate_limit_rpm: 60 });
  const page = await open("/agents", "owner");
  await sidebarLink(page, "Audit").click();
  const entries = page.getByRole("list", { name: "Changes" }).getByRole("listitem");
  const lowered = entries.filter({ hasText: "lowered stripe/refund from 20 to 10 an hour" });

  await lowered.locator("summary").click();
  await expect(lowered.getByRole("cell")).toHaveText(["20 an hour, then stop", "10 an hour, then stop"]);
  await button(lowered, "Restore the version before").click();
  await expect(page.getByRole("dialog")).toContainText("60 a minute");
  await button(page, "Restore").click();

  await expect(entries.first()).toContainText("owner@example.com restored an earlier version");
  await page.goto("/agents/support");
  await expect(limitRow(page, "At most 20 calls")).toBeVisible();
});

test("a restore above today's ceiling says why not", async ({ capstan, open, expectedErrors }) => {
  expectedErrors.push(/422/);
  await capstan.api("PUT", LIMITS, refunds(20));
  await capstan.api("PUT", LIMITS, refunds(10));
  await capstan.api("PUT", "/org/limits", refunds(15));
  const page = await open("/audit", "owner");
  await page.getByText("lowered stripe/refund").click();
  await button(page, "Restore the version before").click();
  await button(page, "Restore").click();
  await expect(page.getByRole("alert")).toContainText("15");
  expect((await capstan.api("GET", LIMITS)).call_caps[0].limit).toBe(10);
});

test("filters stay in the address, and the CSV follows them", async ({ capstan, open }) => {
  await capstan.api("PUT", LIMITS, refunds(20));
  await capstan.api("PUT", "/agents/billing/limits", { rate_limit_rpm: 60 });
  const page = await open("/audit", "viewer");
  const entries = page.getByRole("list", { name: "Changes" }).getByRole("listitem");
  await field(page, "Kind").selectOption("Limits and quotas");
  await expect(entries).toHaveCount(2);
  await field(page, "Search changes").fill("bill");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/search=bill/);

  await page.reload();
  await isLive(page);
  await expect(entries).toHaveText([/set the rate to 60 a minute/]);
  await entries.locator("summary").click();
  await expect(button(page, "Restore the version before")).toHaveCount(0);
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "CSV" }).click();
  const lines = (await text(await (await download).createReadStream())).trim().split("\r\n");
  expect(lines.slice(1)).toEqual([expect.stringContaining("set the rate to 60 a minute")]);

  await field(page, "To").fill("2020-01-01");
  await expect(page.getByText("No change matches")).toBeVisible();
});
