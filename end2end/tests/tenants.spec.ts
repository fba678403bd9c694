import { button, card, field, limitRow, tableRow } from "../support/console";
import { expect, isLive, test } from "../support/fixtures";

test("an admin overrides one tenant's qps and sees the other fields inherited", async ({ capstan, open }) => {
  await capstan.api("PUT", "/quotas", { default: { qps: 50, tokens_per_month: 5_000_000 } });
  await capstan.authorize({ tool: "search", tenant_id: "acme" });
  const page = await open("/tenants", "admin");
  await page.getByRole("link", { name: "acme" }).click();
  const [requests, tokens] = [limitRow(page, "Requests"), limitRow(page, "Tokens")];
  await button(requests, "Edit").click();
  await field(page, "Amount").fill("500");
  await button(page, "Save").click();

  await expect(requests).toContainText("500 a second · Default: 50 a second · Calls it stoppedOverridden");
  await expect(page.getByText("Inherited", { exact: true })).toHaveCount(4);
  expect((await capstan.api("GET", "/tenants/acme")).quota).toEqual({ qps: 500 });
  await capstan.report({ model: "some-model", input_tokens: 20_000, tenant_id: "acme" });
  await expect(tokens).toContainText("20k of 5M");

  await button(tokens, "Edit").click();
  await field(page, "Quota").selectOption("unlimited");
  await button(page, "Save").click();
  await expect(tokens).toContainText("Unlimited · Default: 5M in 30 days");
  await button(requests, "Edit").click();
  await field(page, "Quota").selectOption("inherit");
  await button(page, "Save").click();
  await expect(requests).toContainText("50 a second · Calls it stoppedInherited");
  expect((await capstan.api("GET", "/tenants/acme")).quota).toEqual({ tokens_per_month: "unlimited" });
});

test("defaults take sizes as people write them, and quotas can be switched off", async ({
  capstan,
  open,
}) => {
  const page = await open("/tenants", "admin");
  await button(page, "Edit defaults").click();
  await field(page, "Spend").fill("$250");
  await field(page, "Storage").fill("10 gigs");
  await expect(button(page, "Save")).toBeDisabled();
  await field(page, "Storage").fill("10 GiB");
  await field(page, "Long window").fill("7 days");
  await field(page, "Enforce tenant quotas").uncheck();
  await button(page, "Save").click();

  await expect(card(page, "Defaults")).toContainText("$250 in 7 days");
  await expect(page.getByText("Tenant quotas are off")).toBeVisible();
  expect(await capstan.api("GET", "/quotas")).toMatchObject({
    enabled: false,
    monthly_window_seconds: 604_800,
    default: { dollars_per_month: "250", storage_bytes: 10 * 2 ** 30 },
  });
});

test("a tenant is added, reset and removed, whatever its id holds", async ({ capstan, open }) => {
  const id = "eu/acme 50%25";
  await capstan.api("PUT", "/quotas", { default: { storage_bytes: 4096 } });
  const page = await open("/tenants", "admin");
  await button(page, "Add a tenant").click();
  await field(page, "Id").fill(id);
  await field(page, "Name").fill("Acme Europe");
  await button(page, "Add tenant").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Acme Europe");
  await page.reload();
  await isLive(page);

  await capstan.v1("/quotas/check", { kind: "storage", amount: 2048, tenant_id: id });
  await expect(limitRow(page, "Storage")).toContainText("2 KiB of 4 KiB");
  await button(page, "Reset counts").click();
  await button(page, "Reset").click();
  await expect(limitRow(page, "Storage")).toContainText("0 B of 4 KiB");

  // The live stream tells of the removal before its reply comes, and the page must not look for the tenant.
  await page.route("**/remove_tenant", async (route) => {
    const response = await route.fetch();
    await capstan.hold("stripe/refund", { tenant_id: "other" });
    await expect(page).toHaveTitle(/^\(1\)/);
    await capstan.api("DELETE", "/tenants/other");
    await route.fulfill({ response });
  });
  await button(page, "Remove").click();
  await button(page, "Remove tenant").click();
  await expect(page.getByText("No tenants yet")).toBeVisible();
});

test("the server searches 10,000 tenants, and what it finds is live", async ({ capstan, open }) => {
  await capstan.api("PUT", "/quotas", { default: { storage_bytes: 4096 } });
  const store = (tenant_id: string) =>
    capstan.v1("/quotas/check", { kind: "storage", amount: 1024, tenant_id });
  const ids = Array.from({ length: 10_000 }, (_, n) => `t-${String(n).padStart(4, "0")}`);
  while (ids.length) await Promise.all(ids.splice(0, 200).map(store));
  const page = await open("/tenants", "viewer");
  await expect(tableRow(page, "t-00")).toHaveCount(25);
  await expect(button(page, "Add a tenant")).toBeHidden();
  await page.getByRole("link", { name: "Next page" }).click();
  await expect(tableRow(page, "t-00").first()).toContainText("t-0025");

  await field(page, "Search tenants").fill("T-9876");
  await expect(tableRow(page, "KiB")).toHaveText([/t-9876.*1 KiB of 4 KiB/]);
  await expect(page).toHaveURL(/search=T-9876/);
  await store("t-9876");
  await expect(tableRow(page, "t-9876")).toContainText("2 KiB of 4 KiB");
});

test("adding a tenant that is already listed changes nothing", async ({ capstan, open, expectedErrors }) => {
  expectedErrors.push(/412/);
  await capstan.api("PUT", "/tenants/acme", { name: "Acme" });
  const page = await open("/tenants", "admin");
  await button(page, "Add a tenant").click();
  await field(page, "Id").fill("acme");
  await button(page, "Add tenant").click();
  await expect(page.getByRole("alert")).toContainText("already a tenant with the id acme");
  expect((await capstan.api("GET", "/tenants/acme")).name).toBe("Acme");
});
