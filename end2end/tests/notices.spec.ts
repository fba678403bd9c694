import { button, card, field, takeSecret } from "../support/console";
import { expect, test } from "../support/fixtures";
import { startReceiver } from "../support/receiver";

const PAGE = "/settings/notifications";

test("an admin adds a webhook, mends it after a test, and finds a held call in its log", async ({
  capstan,
  open,
}) => {
  const [{ url, notices }, page] = [await startReceiver(), await open(PAGE, "admin")];
  const [row, log] = [page.getByRole("group", { name: "On call" }), card(page, "Delivery log")];
  await button(page, "Add").click();
  await field(page, "Name").fill("On call");
  await field(page, "Kind").selectOption("webhook");
  await field(page, "URL").fill(`${url}-mistyped`);
  await field(page, "Limits at 80%").uncheck();
  await button(page, "Save").click();
  expect(await takeSecret(page, "Signing secret")).toMatch(/^whsec_/);
  await expect(row).toContainText("Held calls, Limits at 100%, Exception requests");
  await button(row, "Send a test").click();
  await expect(row.getByRole("alert")).toContainText("It answered 404");
  await expect(log).toContainText("Given up");

  await button(row, "Edit On call").click();
  await expect(field(page, "URL")).toBeEmpty();
  await field(page, "URL").fill(url);
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  const link = `${capstan.url}/approvals/${await capstan.hold("stripe/refund")}`;
  await expect.poll(() => notices).toMatchObject([{ type: "call.held", data: { url: link } }]);
  await expect(async () => {
    await button(log, "Refresh").click();
    await expect(log).toContainText(/stripe\/refund is waiting for a person.*Delivered/, { timeout: 1000 });
  }).toPass();
  expect(await (await page.request.get(PAGE)).text()).not.toMatch(/whsec_|private-path/);

  const viewer = await open(PAGE, "viewer");
  await expect(card(viewer, "Channels")).toContainText("On call");
  await expect(card(viewer, "Channels").getByRole("button")).toHaveCount(0);
  await expect(card(viewer, "Delivery log")).toHaveCount(0);

  await button(row, "Delete On call").click();
  await button(page, "Delete channel").click();
  await expect(page.getByText("No channels")).toBeVisible();
});
