import { cap } from "../support/capstan";
import { button, card, draftCap, field, limitRow, sidebarLink } from "../support/console";
import { connection, expect, isLive, test } from "../support/fixtures";

const refunds = (limit: number) => ({ call_caps: [cap("stripe/refund", limit, "hour", "block")] });

test("a cap above the organization's offers the ceiling as its fix", async ({ capstan, open }) => {
  await capstan.api("PUT", "/org/limits", refunds(20));
  const page = await open("/agents/support", "owner");
  await expect(
    limitRow(page, "At most 20 calls").getByRole("img", { name: "Set by the organization" }),
  ).toBeVisible();

  await draftCap(page, "50k", "Stripe/Refund", "ask a person");
  await button(page, "Use 20").click();
  await expect(field(page, "Calls")).toHaveValue("20");
  await expect(page.getByRole("alert")).toContainText("cannot ask a person instead");
  await field(page, "Past the cap").selectOption("block");
  await field(page, "Calls").fill("1,5");
  await expect(page.getByRole("alert")).toContainText("can be read in two ways");
  await field(page, "Calls").fill(" 10 ");
  await field(page, "Calls").press("Enter");

  await expect(limitRow(page, "At most 10 calls to Stripe/Refund an hour, then stop")).toBeVisible();
  await expect(button(page, "Add a cap")).toBeFocused();
});

test("the first call turns a quiet agent live, and its tools are suggested", async ({ capstan, open }) => {
  const page = await open("/agents/support", "owner");
  await expect(card(page, "Waiting for a call")).toContainText(`curl ${capstan.url}/v1/authorize`);
  for (const tool of ["github/get_pr", "github/merge_pr", "stripe/refund"]) await capstan.authorize({ tool });
  await expect(card(page, "Requests, last 24 hours")).toContainText("3 ran");

  await draftCap(page, "5", "github/*");
  await expect(page.getByRole("form", { name: "Cap" })).toContainText(/Matches github\/\w+ github\/\w+Only /);
  await field(page, "Tool").fill("merge");
  await field(page, "Tool").press("ArrowDown");
  await field(page, "Tool").press("Enter");
  await expect(field(page, "Tool")).toHaveValue("github/merge_pr");
});

test("an edit survives live updates, and shows what someone else saved", async ({ capstan, open }) => {
  await capstan.api("PUT", "/agents/support/limits", refunds(10));
  const page = await open("/agents/support", "owner");
  await button(limitRow(page, "At most 10 calls"), "Edit").click();
  await field(page, "Calls").fill("7");

  await capstan.authorize({ tool: "stripe/refund" });
  await capstan.api("PUT", "/agents/support/limits", refunds(4));
  await expect(limitRow(page, "At most 4 calls")).toContainText("1 of 4");
  await expect(page.getByText("Someone else changed this")).toContainText("At most 4 calls");
  await expect(field(page, "Calls")).toHaveValue("7");
  await expect(field(page, "Calls")).toBeFocused();

  await button(page, "Save").click();
  await expect(limitRow(page, "At most 7 calls")).toContainText("1 of 7");
});

test("a save that has not seen the latest change is refused", async ({ capstan, open, expectedErrors }) => {
  expectedErrors.push(/412/, /ERR_FAILED/);
  const page = await open("/limits", "admin");
  await page.route("**/api/live*", (route) => route.abort());
  await page.reload();
  await draftCap(page, "5", "send_email");
  await expect(connection(page)).toHaveText("Offline");
  await page.waitForLoadState("networkidle");
  await capstan.api("PUT", "/org/limits", refunds(20));

  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await expect(limitRow(page, "At most 20 calls")).toBeVisible();
  await button(page, "Save").click();
  await expect(page.getByRole("group", { name: "At most" })).toHaveCount(2);

  await page.unrouteAll();
  await isLive(page);
});

test("leaving with unsaved edits asks first", async ({ open }) => {
  const page = await open("/agents", "owner");
  await page.getByRole("link", { name: "Support assistant" }).click();
  await draftCap(page, "5", "send_email");

  for (const leave of [
    () => sidebarLink(page, "Settings").click(),
    () => page.evaluate(() => history.back()),
  ]) {
    await Promise.all([page.waitForEvent("dialog").then((question) => question.dismiss()), leave()]);
    await expect(page).toHaveURL("/agents/support");
    await expect(field(page, "Calls")).toHaveValue("5");
  }
  page.once("dialog", (question) => question.accept());
  await sidebarLink(page, "Settings").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Settings");
});

test("rates are set, lowered and removed", async ({ capstan, open }) => {
  const admin = await open("/limits", "admin");
  const eachAgent = card(admin, "Requests a minute, each agent");
  await button(eachAgent, "Edit").click();
  await eachAgent.getByRole("textbox").fill("1k");
  await button(eachAgent, "Save").click();

  const rate = card(await open("/agents/support", "owner"), "Requests a minute");
  await expect(rate).toContainText("0 of 1,000");
  await button(rate, "Edit").click();
  await rate.getByRole("textbox").fill("1,001");
  await expect(button(rate, "Use 1,000")).toBeVisible();
  await rate.getByRole("textbox").fill("300");
  await button(rate, "Save").click();
  await expect(rate).toContainText("Lowered from the organization’s 1,000");
  await capstan.authorize({ tool: "Bash" });
  await expect(eachAgent).toContainText("Support assistant");

  await button(rate, "Edit").click();
  await rate.getByRole("textbox").clear();
  await button(rate, "Save").click();
  await expect(rate).toContainText("Set by the organization");
});

test("a superseded cap and uncounted calls are noted, and a cap is removed", async ({ capstan, open }) => {
  const emails = (limit: number) => ({ call_caps: [cap("send_email", limit, "conversation", "block")] });
  await capstan.api("PUT", "/agents/support/limits", emails(10));
  const page = await open("/agents/support", "owner");
  const row = limitRow(page, "At most 10 calls");
  await capstan.authorize({ tool: "send_email" });
  await expect(row).toContainText("1 call went uncounted");
  await capstan.api("PUT", "/org/limits", emails(5));
  await expect(row).toContainText("Superseded");
  const superseded = card(await open("/limits", "admin"), "Superseded");
  await expect(superseded).toContainText("Support assistant");

  await button(row, "Remove").click();
  await button(page, "Remove cap").click();
  await expect(row).toBeHidden();
  await expect(superseded).toBeHidden();
});

test("an organization's cap names who approves", async ({ capstan, open }) => {
  const admin = await open("/limits", "admin");
  await draftCap(admin, "0", "github/merge_pr", "ask a person");
  await field(admin, "Who approves").selectOption("named");
  await expect(button(admin, "Save")).toBeDisabled();
  await field(admin, "stranger@example.com").check();
  await button(admin, "Save").click();
  await expect(limitRow(admin, "At most 0 calls")).toContainText("Approved by stranger@example.com");

  const { approval } = await capstan.authorize({ tool: "github/merge_pr" });
  await expect(button(await open(approval.url, "stranger"), "Approve this call")).toBeEnabled();
});

test("two editors saving at once lose nothing", async ({ capstan, open, expectedErrors }) => {
  expectedErrors.push(/412/);
  const [admin, owner] = [await open("/agents/support", "admin"), await open("/agents/support", "owner")];
  await draftCap(admin, "5", "send_email");
  await draftCap(owner, "7", "stripe/refund");
  // Neither save goes out until both are on their way, so both start from the same version.
  const held: (() => Promise<void>)[] = [];
  for (const page of [admin, owner]) {
    await page.route("**/save_agent_limits", (route) => held.push(() => route.continue()), { times: 1 });
    await button(page, "Save").click();
  }
  await expect.poll(() => held.length).toBe(2);
  const refusedPage = Promise.any(
    [admin, owner].map((page) => page.waitForResponse((reply) => reply.status() === 412).then(() => page)),
  );
  await Promise.all(held.map((send) => send()));

  const refused = await refusedPage;
  await expect(refused.getByRole("alert")).toContainText("Somebody has changed");
  await expect(limitRow(refused, refused === admin ? "At most 7 calls" : "At most 5 calls")).toBeVisible();
  await button(refused, "Save").click();
  for (const page of [admin, owner])
    await expect(page.getByRole("group", { name: "At most" })).toHaveCount(2);
  const { call_caps } = await capstan.api("GET", "/agents/support/limits");
  expect(call_caps.map(({ limit }: { limit: number }) => limit).sort()).toEqual([5, 7]);
});
