import { budget } from "../support/capstan";
import { button, card, field, limitRow, tableRow } from "../support/console";
import { expect, test } from "../support/fixtures";

test("an admin prices a model seen in traffic, and reprices its usage", async ({ capstan, open }) => {
  await capstan.api("PUT", "/org/limits", { budgets: [budget(100, "dollars", "month")] });
  await capstan.report({ model: "house-model", input_tokens: 2_000_000 });
  const page = await open("/settings/prices?search=house", "admin");
  await expect(card(page, "Prices")).toContainText(/from the built-in table of \d{4}-\d\d-\d\d/);
  await button(limitRow(page, "house-model"), "Set its price").click();
  await field(page, "Input").fill("$3.125");
  await field(page, "Output").fill("10");
  await button(page.getByRole("dialog"), "Save").click();
  await expect(tableRow(page, "house-model")).toContainText("$3.125$10");
  await expect(card(page, "Models without a price")).toBeHidden();

  await button(page, "Edit house-model").click();
  await button(page, "Reprice usage").click();
  await button(page, "Reprice").click();
  await expect(card(await open("/agents/support", "owner"), "Spend this month")).toContainText(
    "$6.25 of $100",
  );

  await button(page, "Edit house-model").click();
  await button(page, "Remove").click();
  await button(page, "Remove price").click();
  await expect(page.getByText("No model matches")).toBeVisible();
});

test("a file of thousands is previewed, imported and searched", async ({ capstan, open, expectedErrors }) => {
  expectedErrors.push(/status of 4\d\d/);
  const entry = (litellm_provider: string) => ({
    litellm_provider,
    mode: "chat",
    input_cost_per_token: 2.5e-6,
    output_cost_per_token: 1e-5,
  });
  const models = Array.from({ length: 3000 }, (_, n) => [`bulk-${n}`, entry(n < 2000 ? "near" : "far")]);
  const page = await open("/settings/prices", "admin");
  const choose = (text: string) =>
    field(page, "Price file").setInputFiles({ name: "prices.json", mimeType: "", buffer: Buffer.from(text) });
  await button(page, "Import").click();
  await choose("not a price file");
  await expect(page.getByRole("alert")).toContainText("JSON");
  await choose(JSON.stringify(Object.fromEntries(models)));
  await expect(field(page, "Preview")).toContainText("New3,000");
  await field(page, "near (2,000)").check();
  await expect(field(page, "Preview")).toContainText("New2,000");
  expect(await capstan.api("GET", "/prices")).not.toHaveProperty("bulk-0");

  await button(page, "Import prices").click();
  await expect(page.getByText("2,000 prices imported")).toBeVisible();
  await field(page, "Search models").fill("bulk-");
  await expect(tableRow(page, "bulk-")).toHaveCount(25);
  await field(page, "Search models").fill("BULK-1999");
  await expect(tableRow(page, "bulk-")).toHaveText([/bulk-1999\$2\.50\$10/]);
});

test("an admin sets the fallback price, and a member only reads", async ({ capstan, open }) => {
  const admin = await open("/settings/prices", "admin");
  await field(admin, "Dollars for 1,000 tokens").fill("a lot");
  await expect(button(admin, "Save")).toBeDisabled();
  await field(admin, "Dollars for 1,000 tokens").fill("0.5");
  await button(admin, "Save").click();

  const member = await open("/settings/prices", "owner");
  await expect(card(member, "Fallback price")).toContainText("$0.50");
  expect((await capstan.api("GET", "/quotas")).dollars_per_1k_tokens).toBe("0.5");
  await expect(member.getByRole("table", { name: "Prices" })).toContainText("$");
  await expect(member.getByRole("main").getByRole("button")).toHaveCount(0);
});
