import type { Page } from "@playwright/test";
import { button, card, field } from "../support/console";
import { expect, test } from "../support/fixtures";

const listed = (page: Page) => page.getByRole("list", { name: "Calls", exact: true }).getByRole("link");
const selected = (page: Page) => page.getByRole("list", { name: "Selected calls" }).getByRole("listitem");

test("several calls are approved by keyboard, and a newcomer is not among them", async ({
  capstan,
  open,
}) => {
  const ids = [await capstan.hold("one"), await capstan.hold("two", { arguments: { order: 7 } })];
  const page = await open("/approvals", "owner");
  await page.keyboard.press("s");
  await capstan.hold("three");
  await expect(listed(page)).toHaveCount(3);
  await expect(field(page, "Select three")).not.toBeChecked();

  await page.keyboard.press("a");
  await expect(selected(page)).toHaveText([/one/, /two.*order7/]);
  await capstan.api("POST", `/approvals/${ids[0]}/deny`, {});
  await page.keyboard.press("a");
  await expect(selected(page)).toHaveText([/admin@example.com has already denied/, /Approved/]);
  await expect(page.getByRole("dialog")).toContainText("1 of 2 approved");
  await page.keyboard.press("Escape");
  await expect(listed(page)).toHaveText([/three/]);

  await page.keyboard.press("j");
  await expect(card(page, "Held call")).toContainText("three");
  await page.keyboard.press("x");
  await expect(field(page, "Select three")).toBeChecked();
});

test("on a phone, long arguments are opened before they are approved", async ({ capstan, open }) => {
  await capstan.hold("short");
  const long = await capstan.hold("long", { arguments: { body: `${"word ".repeat(4000)}the end` } });
  const page = await open("/approvals", "owner");
  await page.setViewportSize({ width: 375, height: 700 });
  await field(page, "Select all").check();
  await button(page, "Review").click();
  await expect(button(page, "Approve all")).toBeDisabled();
  await page.keyboard.press("a");

  await button(page, "Open long arguments").click();
  await expect(selected(page).last()).toContainText("the end");
  await button(page, "Approve all").click();
  await expect(page.getByRole("dialog")).toContainText("2 of 2 approved");
  expect((await capstan.api("GET", `/approvals/${long}`)).status).toBe("approved");
});

test("nested arguments are laid out, and hidden characters marked wherever they are", async ({
  capstan,
  open,
}) => {
  const items = [{ "sku\u200b": "A-1", memo: "typed \\u{202e}, real \u202e" }];
  await capstan.hold("orders/create", { arguments: { order: { items }, tag: "a\u{e0101}" } });
  const held = card(await open("/approvals", "owner"), "Held call");
  await expect(held.locator("dl dl dl dl dt")).toHaveCount(2);
  expect((await held.locator("mark").allInnerTexts()).sort()).toEqual([
    "\\u{200b}",
    "\\u{202e}",
    "\\u{e0101}",
  ]);
});

test("a hidden tab keeps its count, and notifies only someone who asked", async ({ capstan, open }) => {
  const page = await open("/approvals", "owner");
  await page.context().grantPermissions(["notifications"]);
  const shown: object[] = [];
  await page.exposeFunction("onShown", (notification: object) => shown.push(notification));
  await page.evaluate(`window.Notification = new Proxy(Notification, {
    construct: (Real, [title, options]) => (onShown({ title, ...options }), (window.latest = new Real(title, options))),
  }); undefined`);
  // A headless tab is never hidden, so it is told that it is.
  const setHidden = (value: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);

  await capstan.hold("one");
  await expect(page).toHaveTitle("(1) Approvals · Capstan");
  await setHidden(true);
  await capstan.hold("two");
  await expect(page).toHaveTitle("(2) Approvals · Capstan");

  await setHidden(false);
  const firstLook = page.waitForResponse("**/read_waiting");
  await button(page, "Notify me").click();
  await firstLook;
  await expect(button(page, "Stop notifying me")).toBeVisible();
  await setHidden(true);
  const id = await capstan.hold("stripe/refund", { arguments: { card: "4242" } });
  await expect
    .poll(() => shown)
    .toEqual([
      {
        title: "support wants to call stripe/refund",
        body: "3 waiting",
        tag: id,
        icon: "/icon-192.png",
      },
    ]);

  await page.evaluate(`latest.dispatchEvent(new Event("click"))`);
  await expect(page).toHaveURL(`/approvals/${id}`);
  await expect(button(page, "Stop notifying me")).toBeVisible();
});
