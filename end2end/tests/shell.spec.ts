import { button, card, draftCap, field } from "../support/console";
import { expect, test } from "../support/fixtures";

test("the jump box leads to tenants, agents and pages", async ({ capstan, open }) => {
  await capstan.api("PUT", "/tenants/t-1", { name: "Acme" });
  await capstan.api("PUT", "/tenants/t-2", { name: "Acme Labs" });
  const page = await open("/agents", "admin");
  const [heading, box] = [page.getByRole("heading", { level: 1 }), field(page, "Page, agent or tenant")];

  await page.keyboard.press("Control+k");
  await box.fill("acme");
  await expect(page.getByRole("listbox").getByRole("option")).toHaveCount(2);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(heading).toHaveText("Acme Labs");

  await page.keyboard.press("Meta+k");
  await expect(box).toBeFocused();
  await page.keyboard.type("billing\n");
  await expect(heading).toHaveText("Billing agent");

  await button(page, "Jump to").click();
  await page.getByRole("option", { name: "Audit" }).click();
  await expect(heading).toHaveText("Audit");
});

test("the jump box keeps to a member's agents, and asks before edits are lost", async ({ open }) => {
  const page = await open("/agents/support", "owner");
  await draftCap(page, "5", "send_email");
  await page.keyboard.press("Control+k");
  await field(page, "Page, agent or tenant").fill("billing");
  await expect(page.getByText("Nothing has that name")).toBeVisible();

  await field(page, "Page, agent or tenant").fill("audit");
  const question = page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
  await page.keyboard.press("Enter");
  await question;
  await expect(field(page, "Tool")).toHaveValue("send_email");
});

test("the checklist follows an admin's first steps, and then goes", async ({ capstan, open }) => {
  const page = await open("/overview", "admin");
  const checklist = card(page, "Get started");
  const done = checklist.getByRole("link", { name: "Done:" });
  await expect(done).toHaveText([/Add an agent/, /Create its key/]);
  await expect(card(await open("/overview", "owner"), "Get started")).toBeHidden();

  await capstan.api("PUT", "/org/limits", { timezone: "Asia/Tokyo" });
  await capstan.authorize({ tool: "search" });
  await expect(done).toHaveText([/Add an agent/, /Create its key/, /Make a first call/]);
  await capstan.api("PUT", "/org/limits", { rate_limit_rpm: 60 });
  await expect(checklist).toBeHidden();
});

test("Chromium offers to install the console", async ({ capstan, playwright, launchOptions }) => {
  // Nothing installs from a private window, which is what other tests run in.
  const profile = await playwright.chromium.launchPersistentContext("", {
    ...launchOptions,
    channel: "chromium",
  });
  const page = await profile.newPage();
  const devtools = await profile.newCDPSession(page);
  const objectionsAt = async (path: string) => {
    await page.goto(capstan.url + path);
    const { installabilityErrors } = await devtools.send("Page.getInstallabilityErrors");
    return installabilityErrors.map(({ errorId }) => errorId);
  };
  expect(await objectionsAt("/healthz")).toContain("no-manifest");
  expect(await objectionsAt("/sign-in")).toEqual([]);
  await profile.close();
});
