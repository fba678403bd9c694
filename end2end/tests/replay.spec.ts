import type { Page } from "@playwright/test";
import { button, card, draftCap, field, limitRow } from "../support/console";
import { expect, test } from "../support/fixtures";

const replay = (page: Page) => page.getByRole("group", { name: "Replay" });

test("a cap shows what it would have stopped, and offers a size", async ({ capstan, open }) => {
  for (const session_id of [..."aaaabbbc"]) await capstan.authorize({ tool: "stripe/refund", session_id });
  const page = await open("/agents/support", "owner");
  await draftCap(page, "", "github/*");
  await expect(replay(page)).toContainText("Nothing in the last 7 days suggests a size.");
  await field(page, "Tool").fill("stripe/*");
  await field(page, "Window").selectOption("conversation");
  await expect(replay(page)).toContainText("The peak in the last 7 days was 4 calls per conversation.");

  const asked: unknown[] = [];
  page.on("request", (request) => {
    if (request.url().endsWith("/replay_limit")) asked.push(request.postDataJSON().body.draft.limit);
  });
  await field(page, "Calls").pressSequentially("002");
  await expect(replay(page)).toContainText("Would have stopped 3 calls in 2 conversations, of 8");
  expect(asked).toEqual([2]);
  await expect(field(page, "Calls")).toBeFocused();
  await expect(field(page, "Calls")).toHaveValue("002");
  await expect(card(page, "Replay")).toContainText("3 over the limit");
  await replay(page).getByText("Show them").click();
  await expect(replay(page).getByRole("listitem")).toHaveCount(3);

  await button(page, "Start from 5").click();
  await expect(replay(page)).toContainText("Would have stopped nothing, of 8 calls");
  await button(page, "Save").click();
  await expect(limitRow(page, "At most 5 calls")).toBeVisible();
});

test("rates and budgets replay too, and a failure can be retried", async ({
  capstan,
  open,
  expectedErrors,
}) => {
  expectedErrors.push(/ERR_FAILED/);
  for (const input_tokens of [600, 600, 300]) await capstan.authorize({ model: "gpt-4o", input_tokens });
  const page = await open("/limits", "admin");
  await button(page, "Add a budget").click();
  await field(page, "Unit").selectOption("tokens");
  await field(page, "Amount").fill("1,000");
  await expect(replay(page)).toContainText("Would have stopped 1 request, of 3");
  await field(page, "Amount").fill("");
  await button(page, "Cancel").click();

  await page.route("**/replay_limit", (route) => route.abort());
  await button(page, "Edit").first().click();
  await page.keyboard.type("0");
  await expect(replay(page)).toContainText("No replay. Capstan cannot be reached.");
  await expect(button(page, "Save")).toBeEnabled();
  await page.unrouteAll();
  await button(page, "Replay again").click();
  await expect(replay(page)).toContainText("Would have stopped 3 requests, of 3");
});
