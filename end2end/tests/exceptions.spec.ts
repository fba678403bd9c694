import { budget, cap } from "../support/capstan";
import { button, card, draftCap, field, limitRow, sidebarLink } from "../support/console";
import { expect, test } from "../support/fixtures";

const refunds = cap("stripe/refund", 2, "hour", "block");
const more = (value: number) => ({ kind: "call_cap", limit_id: refunds.id, value, reason: "A recall" });

test("an exception, from the owner's request to its expiry", async ({ capstan, open }) => {
  await capstan.api("PUT", "/org/limits", { call_caps: [refunds] });
  const admin = await open("/approvals", "admin");
  const owner = await open("/agents/support", "owner");

  await draftCap(owner, "50", "stripe/refund");
  await button(owner, "ask an admin for more").click();
  await expect(field(owner, "Value for this agent")).toHaveValue("50");
  await field(owner, "Reason").fill("A <b>recall</b>");
  await button(owner, "Send request").click();
  await expect(limitRow(owner, "Exception of 50 calls")).toContainText("Waiting for an admin");

  await expect(sidebarLink(admin, "Approvals")).toContainText("1 waiting");
  await expect(card(admin, "Requests for exceptions")).toContainText("Reason: A <b>recall</b>");
  await button(admin, "Grant").click();
  await field(admin, "Value for this agent").fill("5");
  await button(admin, "Grant exception").click();
  await expect(admin.getByText("Nothing is waiting")).toBeVisible();

  await button(owner, "Use 5").click();
  await field(owner, "Calls").fill("4");
  await button(owner, "Save").click();
  for (const _ of [1, 2, 3]) expect((await capstan.authorize({ tool: "stripe/refund" })).status).toBe(200);
  await expect(limitRow(owner, "At most 5 calls")).toContainText(/Exception.*3 of 5/);
  await sidebarLink(admin, "Limits & budgets").click();
  await expect(card(admin, "Exceptions")).toContainText(/Support assistant: 5 calls.*In force/);

  const expires_at = new Date(Date.now() + 4000).toISOString();
  await capstan.api("POST", "/agents/support/exceptions", { ...more(6), expires_at });
  await expect(limitRow(owner, "Exception of 6 calls")).toContainText("Expired", { timeout: 15_000 });
  await expect(limitRow(owner, "At most 2 calls")).toContainText("3 of 2");
  await expect(limitRow(owner, "At most 4 calls")).toContainText("Superseded");
  await expect(card(admin, "Superseded")).toContainText("Support assistant");
  expect((await capstan.authorize({ tool: "stripe/refund" })).code).toBe("CALL_CAP_EXCEEDED");
});

test("the owner sees why a request was declined", async ({ capstan, open }) => {
  await capstan.api("PUT", "/org/limits", { call_caps: [refunds] });
  await capstan.api("POST", "/agents/support/exception-requests", more(50));
  const owner = await open("/agents/support", "owner");
  const admin = await open("/approvals", "admin");
  await button(admin, "Decline").click();
  await field(admin, "Note").fill("Ask finance first");
  await button(admin, "Decline request").click();
  await expect(limitRow(owner, "Exception of 50 calls")).toContainText(/Note: Ask finance first.*Declined/);
});

test("a request that comes and goes leaves a held call's buttons where they are", async ({
  capstan,
  open,
}) => {
  await capstan.api("PUT", "/org/limits", { call_caps: [refunds] });
  const page = await open(`/approvals/${await capstan.hold("send_email")}`, "admin");
  const [approve, requests] = [button(page, "Approve this call"), card(page, "Requests for exceptions")];
  for (const width of [1400, 375]) {
    await page.setViewportSize({ width, height: 900 });
    const before = await approve.boundingBox();
    const { id } = await capstan.api("POST", "/agents/support/exception-requests", more(50));
    await expect(requests).toContainText("A recall");
    expect(await approve.boundingBox()).toEqual(before);
    await capstan.api("POST", `/exceptions/${id}/withdraw`);
    await expect(requests).toBeHidden();
    expect(await approve.boundingBox()).toEqual(before);
  }
});

test("an admin lowers a budget until a time, and ends that early", async ({ capstan, open }) => {
  await capstan.api("PUT", "/org/limits", { call_caps: [refunds], budgets: [budget(80, "dollars", "day")] });
  const page = await open("/agents/support", "admin");
  await button(page, "Make an exception").click();
  await field(page, "Limit").selectOption({ label: "$80 a day" });
  await field(page, "Value for this agent").fill(" $12.50 ");
  await field(page, "How long").selectOption({ label: "Until a time" });
  await field(page, "Until").fill("2099-03-04T09:30");
  await field(page, "Reason").fill("It is new");
  await button(page, "Save exception").click();
  await expect(limitRow(page, "At most $12.50 a day")).toContainText("Exception");
  await expect(limitRow(page, "Exception of $12.50")).toContainText("Until 4 Mar 2099, 09:30");

  await button(page, "End now").click();
  await button(page, "End exception").click();
  await expect(limitRow(page, "At most $80 a day")).toContainText("Organization");
});
