import { button } from "../support/console";
import { expect, test } from "../support/fixtures";

test("the API reference lists routes and tries one, with no outside request", async ({ open }) => {
  const settings = await open("/settings", "admin");
  const opened = settings.context().waitForEvent("page");
  await settings.getByRole("link", { name: "API reference" }).click();
  const reference = await opened;

  await expect(reference.locator('[data-path="/v1/authorize"]')).toBeVisible();
  await reference.locator('.opblock-get [data-path="/api/agents"]').click();
  await button(reference, "Try it out").click();
  await button(reference, "Execute").click();
  await expect(reference.locator(".live-responses-table")).toContainText("Support assistant");
});
