import { readFile } from "node:fs/promises";
import { budget, type Capstan, cap } from "../support/capstan";
import { card, field, limitRow, tableRow } from "../support/console";
import { expect, test } from "../support/fixtures";

/** $3 for the tenant acme, and $1 for the default one. */
async function spend(capstan: Capstan) {
  await capstan.api("PUT", "/prices", { "some-model": { input: 1, output: 2 } });
  await capstan.report({ model: "some-model", input_tokens: 1e6, output_tokens: 1e6, tenant_id: "acme" });
  await capstan.report({ model: "some-model", input_tokens: 1e6 });
  await capstan.authorize({ tool: "search", tenant_id: "acme" });
  await capstan.authorize({ tool: "fetch" });
}

test("an admin finds what a tenant cost, exports it, and opens its calls", async ({ capstan, open }) => {
  await spend(capstan);
  const page = await open("/agents", "admin");
  await expect(tableRow(page, "Support assistant")).toContainText("$4");
  await page.getByRole("link", { name: "Usage" }).click();
  await expect(card(page, "Total spend")).toContainText("$4");

  await field(page, "Range").selectOption({ index: 6 });
  await expect(card(page, "Breakdown")).toContainText("No usage in this range");
  await field(page, "Range").selectOption("Last 7 days");
  await field(page, "Group by").selectOption("tenant");
  await expect(page).toHaveURL("/usage?range=7d&group_by=tenant");
  await expect(page.getByRole("row")).toContainText(["Tenant", /acme.*2M.*\$3/, /default.*1M.*\$1/]);

  await field(page, "Range").selectOption("Between dates");
  await expect(field(page, "To")).toHaveValue(new Date().toISOString().slice(0, 10));
  await field(page, "From").fill("2100-01-01");
  await expect(page.getByRole("alert")).toContainText("The range ends before it begins");
  await page.goBack();

  const csv = page.getByRole("link", { name: "CSV" });
  await expect(card(page, "Total spend")).toContainText("$4");
  const [download] = await Promise.all([page.waitForEvent("download"), csv.click()]);
  expect(await readFile(await download.path(), "utf8")).toMatch(/acme"?,1,1,0,0,2000000,/);

  await page.getByRole("link", { name: "acme" }).click();
  await expect(page.getByRole("list", { name: "Calls" }).getByRole("listitem")).toHaveText([/search/]);
});

test("an owner sees estimates apart, and spend against the budget's line", async ({ capstan, open }) => {
  await capstan.api("PUT", "/org/limits", { budgets: [budget(10, "dollars", "month")] });
  await spend(capstan);
  await capstan.authorize({ model: "some-model", input_tokens: 500_000 });
  const page = await open("/agents/support/usage", "owner");
  await expect(card(page, "Total spend")).toContainText("$4Plus $0.50 estimated");
  await expect(tableRow(page, "some-model")).toContainText("$0.50 · 500k tokens$4");

  const chart = card(page, "This month’s dollar budget");
  await expect(chart).toContainText("$10 limit");
  await expect(chart).toContainText("$4.50 used");
  await expect(chart.locator("[data-limit]")).toHaveAttribute("d", /^M0 50H/);
  await expect(card(await open("/usage", "stranger"), "Total spend")).toContainText("$0");
});

test("a bar is read out by pointer or keyboard, and leads to its calls", async ({ capstan, open }) => {
  await spend(capstan);
  const page = await open("/usage?range=7d", "viewer");
  const [chart, plot] = [card(page, "Requests"), card(page, "Requests").getByRole("link")];
  const readOut = chart.locator("[aria-live]");
  await plot.hover({ position: { x: 5, y: 60 } });
  await expect(readOut).toContainText("none");
  await plot.click({ position: { x: 5, y: 60 } });
  await expect(card(page, "Calls")).toContainText("No call matches");

  await page.mouse.move(0, 0);
  await page.goBack();
  await plot.press("ArrowLeft");
  await expect(readOut).toContainText("2 ran");
  await plot.press("ArrowLeft");
  await expect(readOut).toContainText("none");
  await plot.press("End");
  await plot.press("Enter");
  await expect(page.getByRole("list", { name: "Calls" }).getByRole("listitem")).toHaveCount(2);
});

test("the overview shows what is wrong as it happens, and leads there", async ({ capstan, open }) => {
  await capstan.api("PUT", "/org/limits", { call_caps: [cap("refund", 1, "hour", "block")] });
  const page = await open("/", "owner");
  await expect(card(page, "Waiting for approval")).toContainText("No call is waiting");
  for (const tool of ["refund", "refund"]) await capstan.authorize({ tool });
  await capstan.hold("send_email");

  await expect(card(page, "Waiting for approval")).toContainText("send_email");
  await expect(card(page, "Refusals, last 24 hours")).toContainText("1 stopped1 held");
  await expect(tableRow(page, "Support assistant").getByRole("cell")).toHaveText([/Support/, "3", "1", "$0"]);
  await expect(card(page, "Nearest to full")).toContainText("1 of 1");
  await card(page, "Nearest to full").getByRole("link", { name: "Support assistant" }).click();
  await expect(limitRow(page, "At most 1 call to refund")).toHaveAttribute("aria-current", "true");
  await expect(card(await open("/", "stranger"), "Busiest agents")).toContainText("No agent has made a call");
});

test("a long breakdown is paged, and each page starts in view", async ({ capstan, open }) => {
  for (let n = 0; n < 51; n++) await capstan.authorize({ tool: `tool-${n}` });
  const page = await open("/agents/support/usage?group_by=tool", "owner");
  await expect(page.getByRole("row")).toHaveCount(1 + 50);
  await page.getByRole("link", { name: "Next page" }).click();
  await expect(page.getByRole("row")).toHaveCount(1 + 1);
  await expect(field(page, "Group by")).toBeInViewport();
  await page.getByRole("link", { name: "First page" }).click();
  await expect(page.getByRole("row")).toHaveCount(1 + 50);
});
