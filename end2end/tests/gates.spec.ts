import { button, field, limitRow } from "../support/console";
import { expect, test } from "../support/fixtures";

test("an owner adds a throttle, sees its busiest keys, and tries it for free", async ({ capstan, open }) => {
  const page = await open("/agents/support", "owner");
  await button(page, "Add a gate").click();
  await field(page, "Amount").fill("2");
  await field(page, "Window").fill("soon");
  await expect(page.getByRole("alert")).toContainText("Enter a length of time");
  await field(page, "Window").fill("1 h");
  await field(page, "Key").fill("$in.in.userId");
  await field(page, "Sample input").fill('{"user": "u-1"}');
  await button(page, "Try it").click();
  await expect(page.getByRole("form", { name: "Trial" })).toContainText("$in.in.userId does not resolve");
  await button(page, "Save").click();
  const row = limitRow(page, "At most 2 runs an hour for each $in.in.userId, then deny");
  await expect(row).toContainText("/v1/gates/throttle");

  const run = async (userId: string) => (await capstan.v1("/gates/throttle", { in: { userId } })).port;
  for (const userId of ["u-1", "u-1", "u-2"]) await run(userId);
  await expect(row).toContainText("2 of 2u-11 of 2u-2");

  await button(row, "Try").click();
  for (const [userId, answer] of [
    ["u-1", "Deny: rate limit exceeded (2/3600s)"],
    ["u-2", "Allow. The count for u-2 is 1 of 2"],
  ] as const) {
    await field(page, "Sample input").fill(JSON.stringify({ userId }));
    await button(page, "Try it").click();
    await expect(page.getByRole("dialog")).toContainText(answer);
  }
  expect(await run("u-2")).toBe("allow");
});

test("editing a token gate changes only what was edited", async ({ capstan, open }) => {
  const gate = { id: "spend", type: "quota", keyExpr: "$in.in.userId", windowSeconds: 3600, scope: "agent" };
  await capstan.api("PUT", "/agents/support/limits", { gates: [{ ...gate, budgetTokens: 50_000 }] });
  await capstan.report({ model: "some-model", input_tokens: 20_000 });
  const page = await open("/agents/support", "owner");
  await button(limitRow(page, "At most 50k tokens an hour, then deny"), "Edit").click();
  await field(page, "Amount").fill("1.5M");
  await button(page, "Save").click();

  await expect(limitRow(page, "tokens an hour")).toContainText("20k of 1.5M");
  const { gates } = await capstan.api("GET", "/agents/support/limits");
  expect(gates).toEqual([{ ...gate, budgetTokens: 1_500_000 }]);
});
