import { PASSWORD } from "../support/capstan";
import { button, card, field, sidebarLink, signIn } from "../support/console";
import { expect, isLive, test } from "../support/fixtures";

test("calls are answered by keyboard, and a denial's note reaches the agent", async ({ capstan, open }) => {
  const first = await capstan.hold("gmail/send_email");
  const second = await capstan.hold("github/merge_pr");
  const page = await open("/approvals", "owner");
  const held = card(page, "Held call");

  await field(page, "Note").pressSequentially("Bad address");
  await field(page, "Note").blur();
  await page.keyboard.press("d");
  await expect(held).toContainText("owner@example.com denied it");
  const denial = await capstan.authorize({ tool: "gmail/send_email", approval_id: first });
  expect(denial).toMatchObject({ code: "APPROVAL_DENIED", message: expect.stringContaining("Bad address") });

  await page.keyboard.press("j");
  await expect(held).toContainText("github/merge_pr");
  await expect(field(page, "Note")).toHaveValue("");
  await page.keyboard.press("a");
  await expect(held).toContainText("has yet to collect it");
  expect((await capstan.authorize({ tool: "github/merge_pr", approval_id: second })).status).toBe(200);
  await expect(held).toContainText("it was released");

  await page.getByRole("link", { name: "Decided" }).click();
  const history = page.getByRole("list", { name: "Calls" }).getByRole("link");
  await expect(history).toHaveText([/merge_pr.*Released/, /send_email.*Denied/]);
});

test("live updates neither move the Approve button nor swap its call", async ({ capstan, open }) => {
  const page = await open("/approvals", "owner");
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  const first = await capstan.hold("gmail/send_email");
  const approve = button(page, "Approve this call");
  await field(page, "Note").fill("Half a thought");
  const place = await approve.boundingBox();

  await capstan.hold("github/merge_pr", { arguments: { body: "long\n".repeat(30) } });
  const calls = page.getByRole("list", { name: "Calls" }).getByRole("link");
  await expect(calls).toHaveCount(2);
  expect(await approve.boundingBox()).toEqual(place);
  await expect(field(page, "Note")).toHaveValue("Half a thought");

  await calls.last().hover();
  await capstan.api("POST", `/approvals/${first}/deny`, {});
  await expect(card(page, "Held call")).toContainText("admin@example.com denied it");
  await expect(approve).toBeHidden();
  await expect(calls).toHaveText([/send_email.*Settled/, /merge_pr/]);
  await page.mouse.move(0, 0);
  await expect(calls).toHaveText([/merge_pr/]);
});

test("a decision's link leads through sign-in to the call, on a phone", async ({ capstan, open }) => {
  await capstan.authorize({ tool: "stripe/get_charge", session_id: "c-1" });
  const request = { tool: "stripe/refund", session_id: "c-1", arguments: { memo: "<img src=x>\u202e" } };
  const { approval } = await capstan.authorize({ ...request, hold: "Large refund" });
  const page = await open(approval.url);
  await page.setViewportSize({ width: 375, height: 700 });
  await signIn(page, "owner@example.com", PASSWORD);
  await isLive(page);

  const held = card(page, "Held call");
  await expect(held).toContainText("<img src=x>\\u{202e}");
  await expect(held).toContainText("stripe/get_charge");
  const heldAt = held.locator("time");
  const inTokyo = new Date(String(await heldAt.getAttribute("datetime"))).toLocaleTimeString("en-GB", {
    timeZone: "Asia/Tokyo",
    timeStyle: "short",
  });
  await expect(heldAt).toContainText(inTokyo);
  await button(page, "Approve this call").click();
  await expect(held).toContainText("approved it");

  await button(page, "Menu").click();
  await sidebarLink(page, "Agents").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Agents");
  await expect(sidebarLink(page, "Agents")).toBeHidden();
});
