import { button, card, draftCap, field, limitRow, sidebarLink } from "../support/console";
import { expect, test } from "../support/fixtures";

test("a cap is set, lowered and reached, and the held call is released once", async ({ capstan, open }) => {
  const admin = await open("/limits", "admin");
  await draftCap(admin, "3", "stripe/refund", "ask a person");
  await button(admin, "Save").click();
  await expect(limitRow(admin, "At most 3 calls to stripe/refund an hour, then ask a person")).toBeVisible();

  const owner = await open("/agents/support", "owner");
  await draftCap(owner, "4", "stripe/refund", "ask a person");
  await expect(field(owner, "Calls")).toHaveAttribute("aria-invalid", "true");
  await expect(owner.getByRole("alert")).toContainText("after 3 an hour, and an agent can only go lower");
  await expect(button(owner, "Save")).toBeDisabled();
  await field(owner, "Calls").fill("2");
  await button(owner, "Save").click();

  let loads = 0;
  owner.on("load", () => loads++);
  const row = limitRow(owner, "At most 2 calls to stripe/refund an hour, then ask a person");
  const refund = (order: number) => ({ tool: "stripe/refund", arguments: { order } });
  await expect(row).toContainText("0 of 2");
  for (const order of [1, 2]) {
    expect(await capstan.authorize(refund(order))).toMatchObject({ status: 200, decision: "allow" });
    await expect(row).toContainText(`${order} of 2`);
  }

  const waitingCaller = capstan.authorize({ ...refund(10442), wait_seconds: 60 });
  await expect(sidebarLink(owner, "Approvals")).toContainText("1 waiting");
  await sidebarLink(owner, "Approvals").click();
  const held = card(owner, "Held call");
  await expect(held).toContainText("Support assistant wants to call stripe/refund");
  await expect(held).toContainText("this would be call 3");
  await expect(held).toContainText("10442");
  await button(held, "Approve this call").click();

  expect(await waitingCaller).toMatchObject({ status: 200, decision: "allow" });
  await expect(held).toContainText("owner@example.com approved it, and it was released");
  const [released] = (await capstan.api("GET", "/approvals?status=released")).items;
  const again = await capstan.authorize({ ...refund(10442), approval_id: released.id });
  expect(again).toMatchObject({ status: 403, code: "APPROVAL_USED" });
  await expect(limitRow(admin, "At most 3 calls")).toContainText("3 of 3");
  expect(loads).toBe(0);
});
