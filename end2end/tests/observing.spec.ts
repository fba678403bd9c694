import { button, card, draftCap, field, limitRow } from "../support/console";
import { expect, test } from "../support/fixtures";

const OBSERVE = "Only observe: record what it would refuse, and refuse nothing";

test("a cap observes, leads to the calls it would have stopped, and then enforces", async ({
  capstan,
  open,
}) => {
  const page = await open("/limits", "admin");
  await draftCap(page, "1", "refund");
  await field(page, OBSERVE).check();
  await field(page, "Calls").press("Enter");
  const row = limitRow(page, "At most 1 call to refund an hour, then stop");
  await expect(row).toContainText("(observing only)");

  for (const tool of ["refund", "refund", "refund", "search"]) await capstan.authorize({ tool });
  await expect(row).toContainText("Would have stopped 2 calls this hour");
  await row.getByRole("link", { name: "Calls it would have stopped" }).click();
  await expect(field(page, "Outcome")).toHaveValue("observed");
  await expect(card(page, "Calls").getByRole("listitem")).toHaveText([
    /Ran.*would have stopped it, at 2 of 1/,
    /Ran.*would have stopped it, at 1 of 1/,
  ]);
  await page.getByRole("link", { name: /at 2 of 1/ }).click();
  await expect(page).toHaveURL(/agents\/support/);
  await expect(row).toContainText("Would have stopped 2 calls this hour");

  await page.goto("/limits");
  await button(row, "Edit").click();
  await field(page, OBSERVE).uncheck();
  await field(page, "Calls").press("Enter");
  await expect(row.getByRole("link", { name: "Calls it stopped" })).toBeVisible();
  await expect(row).toContainText("3 of 1");
  await expect(row).not.toContainText("Would have");
  expect((await capstan.authorize({ tool: "refund" })).code).toBe("CALL_CAP_EXCEEDED");
});
