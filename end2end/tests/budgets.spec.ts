import { budget } from "../support/capstan";
import { button, card, field, limitRow } from "../support/console";
import { expect, test } from "../support/fixtures";

test("an owner is refused a budget above the organization's", async ({ capstan, open }) => {
  await capstan.api("PUT", "/org/limits", { budgets: [budget(250, "dollars", "month")] });
  const page = await open("/agents/support", "owner");
  const inherited = limitRow(page, "At most $250 a month for each agent");
  await expect(inherited.getByRole("img", { name: "Set by the organization" })).toBeVisible();

  await button(page, "Add a budget").click();
  await field(page, "Amount").fill("$250.01");
  await expect(page.getByRole("alert")).toContainText("The organization allows $250 a month");
  await expect(button(page, "Save")).toBeDisabled();
  await button(page, "Use $250").click();
  await expect(field(page, "Amount")).toHaveValue("$250");
  await field(page, "Amount").fill("99.5");
  await button(page, "Save").click();

  await expect(limitRow(page, "At most $99.50 a month")).toContainText("$0 of $99.50");
  expect((await capstan.api("GET", "/agents/support/limits")).budgets).toMatchObject([{ limit: "99.5" }]);
  await capstan.api("PUT", "/org/limits", { budgets: [budget(50, "dollars", "month")] });
  await expect(limitRow(page, "At most $99.50 a month")).toContainText("Superseded");
});

test("reported usage moves the spend meter live", async ({ capstan, open }) => {
  await capstan.api("PUT", "/prices", { "some-model": { input: 2, output: 10 } });
  const budgets = [budget(10, "dollars", "month"), budget(5_000_000, "tokens", "day")];
  await capstan.api("PUT", "/org/limits", { budgets });
  const page = await open("/agents/support", "owner");
  const spend = card(page, "Spend this month");
  await expect(spend).toContainText("$0 of $10");

  await capstan.report({ model: "some-model", input_tokens: 1_000_000, output_tokens: 240_000 });
  await expect(spend).toContainText("$4.40 of $10");
  await expect(spend.getByRole("meter")).toHaveAttribute("aria-valuenow", "44");
  await expect(card(page, "Tokens today")).toContainText("1.24M of 5M");
  await expect(button(page, "Reset a count")).toHaveCount(0);
});

test("an admin sets a budget for each key, and resets one key's count", async ({ capstan, open }) => {
  const page = await open("/limits", "admin");
  await button(page, "Add a budget").click();
  await field(page, "Amount").fill("5M");
  await field(page, "Unit").selectOption("tokens");
  await field(page, "Window").selectOption("week");
  await field(page, "Counted for").selectOption("key");
  await page.getByLabel("If the database is down").check();
  await button(page, "Save").click();
  const row = limitRow(page, "At most 5M tokens a week for each key");
  await expect(row).toContainText("Not enforced while the database is down");

  await capstan.report({ model: "some-model", input_tokens: 5_000_000 });
  await expect(row).toContainText("5M of 5Msupport · Production");
  expect((await capstan.authorize({ model: "some-model" })).code).toBe("BUDGET_EXCEEDED");
  await button(row, "Reset a count").click();
  await button(page, "Reset count").click();
  await expect(row).toContainText("Nothing counted");
  expect((await capstan.authorize({ model: "some-model" })).decision).toBe("allow");

  await button(row, "Remove").click();
  await button(page, "Remove budget").click();
  await expect(card(page, "Budgets")).toContainText("No budgets");
});
