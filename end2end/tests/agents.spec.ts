import { cap } from "../support/capstan";
import { button, field, sidebarLink, tableRow, takeSecret } from "../support/console";
import { expect, test } from "../support/fixtures";

const call = { tool: "stripe/refund" };

test("the list is searched and sorted through its address, and its meters move", async ({
  capstan,
  open,
}) => {
  await capstan.api("PUT", "/org/limits", { call_caps: [cap("stripe/*", 5, "day", "block")] });
  const page = await open("/agents", "admin");
  const names = page.getByRole("table").getByRole("link");
  await capstan.authorize(call);
  await expect(tableRow(page, "Support assistant")).toContainText("1 of 5");
  await expect(names).toHaveText(["Billing agent", "Support assistant"]);

  await field(page, "Order").selectOption("fullest");
  await expect(names).toHaveText(["Support assistant", "Billing agent"]);
  await field(page, "Search agents").pressSequentially("billing a");
  await expect(names).toHaveText(["Billing agent"]);
  await expect(page).toHaveURL(/search=billing%20a&/);
  await page.reload();
  await expect(field(page, "Search agents")).toHaveValue("billing a");
  await expect(field(page, "Order")).toBeEnabled();
  await sidebarLink(page, "Agents").click();
  await expect(field(page, "Search agents")).toHaveValue("");
  await expect(names).toHaveCount(2);
});

test("an admin adds an agent, and changes its settings", async ({ capstan, open, expectedErrors }) => {
  expectedErrors.push(/422/);
  const page = await open("/agents", "admin");
  await button(page, "New agent").click();
  await field(page, "Name").fill("Release bot");
  await expect(field(page, "Id")).toHaveValue("release-bot");
  await field(page, "Id").fill("Not an id");
  await button(page, "Create agent").click();
  await expect(field(page, "Id")).toHaveAccessibleDescription(/lower-case letters/);
  await field(page, "Id").fill("release");
  await button(page, "Create agent").click();
  await expect(page).toHaveURL("/agents/release");

  await page.getByRole("navigation", { name: "Agent" }).getByRole("link", { name: "Settings" }).click();
  await field(page, "owner@example.com").check();
  await field(page, "Acts for").selectOption("listed");
  await field(page, "Tenants").fill("acme, globex");
  await button(page, "Save").click();
  await expect(page.getByText("Settings saved")).toBeVisible();
  const saved = await capstan.api("GET", "/agents/release");
  expect(saved).toMatchObject({ owners: ["owner@example.com"], tenants: ["acme", "globex"] });
});

test("a key is shown once, and works until it is revoked", async ({ capstan, open }) => {
  const page = await open("/agents/support/keys", "owner");
  await button(page, "New key").click();
  await page.keyboard.press("Escape");
  await expect(button(page, "New key")).toBeFocused();
  await button(page, "New key").click();
  await field(page, "Name").fill("<b>Laptop</b>");
  await field(page, "Person").selectOption("owner@example.com");
  await field(page, "Expires").selectOption("30");
  await button(page, "Create key").click();
  const key = await takeSecret(page, "Your new key");

  const row = tableRow(page, "<b>Laptop</b>");
  await expect(row).toContainText("owner@example.com");
  expect(await page.content()).not.toContain(key);
  expect((await capstan.authorize(call, key)).status).toBe(200);

  await button(row, "Revoke").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await expect(row).toContainText("Revoked");
  expect((await capstan.authorize(call, key)).status).toBe(401);
  expect((await capstan.authorize(call)).status, "the other key").toBe(200);
});

test("an owner lifts their own pause, but not an admin's", async ({ capstan, open }) => {
  const page = await open("/agents/support", "owner");
  await button(page, "Pause agent").click();
  await button(page, "Pause").click();
  await expect(page.getByText("Paused by owner@example.com")).toBeVisible();
  expect((await capstan.authorize(call)).code).toBe("AGENT_PAUSED");
  await button(page, "Resume agent").click();
  await expect(button(page, "Pause agent")).toBeVisible();

  await capstan.api("POST", "/agents/support/pause");
  await expect(page.getByText("Only an admin can resume it")).toBeVisible();
  await expect(button(page, "Resume agent")).toBeHidden();
});

test("a viewer gets no controls, and a member only their own agents", async ({
  capstan,
  open,
  expectedErrors,
}) => {
  await capstan.api("PUT", "/agents/support/limits", { call_caps: [cap("stripe/*", 5, "day", "block")] });
  const viewer = await open("/agents", "viewer");
  await expect(sidebarLink(viewer, "Approvals")).toBeHidden();
  for (const path of ["", "/support", "/support/keys", "/support/settings"]) {
    await viewer.goto(`/agents${path}`);
    await expect(viewer.getByRole("main")).toContainText("Support assistant");
    await expect(viewer.getByRole("main").getByRole("button", { name: /^(?!Copy)/ })).toHaveCount(0);
  }

  expectedErrors.push(/403/);
  const stranger = await open("/agents", "stranger");
  await expect(stranger.getByRole("table").getByRole("link")).toHaveText(["Billing agent"]);
  const refusal = await stranger.goto("/agents/support");
  expect(refusal?.status()).toBe(403);
  expect(await stranger.content()).not.toContain("Support assistant");
});
