import { PASSWORD } from "../support/capstan";
import { button, card, field, signIn, tableRow, takeSecret } from "../support/console";
import { expect, isLive, test } from "../support/fixtures";

test.describe("a new installation", () => {
  test.use({ installation: "empty" });

  test("its link survives a preview, and creates one admin", async ({ capstan, open, expectedErrors }) => {
    expectedErrors.push(/422/, /410/);
    expect((await fetch(capstan.link)).status).toBe(200);
    const page = await open(capstan.link);
    await field(page, "Email").fill("admin@example.com");
    await field(page, "Password").fill("short");
    await button(page, "Create account").click();
    await expect(field(page, "Password")).toHaveAttribute("aria-invalid", "true");
    await field(page, "Password").fill(PASSWORD);
    await button(page, "Create account").click();
    await expect(page.getByText("Get started")).toBeVisible();

    await expect((await open(capstan.link)).getByRole("heading")).toHaveText("This link does not work");
  });
});

test.describe("the demo", () => {
  test.use({ installation: "demo" });

  test("its link opens a live console that says it is a demo", async ({ capstan, open }) => {
    const page = await open(capstan.link);
    await isLive(page);
    await expect(page.getByText("These agents and their traffic are simulated")).toBeVisible();
    await expect(page.getByRole("meter").first()).toBeVisible();
  });
});

test("an invited person joins, changes role, and is signed out on deactivation", async ({
  open,
  expectedErrors,
}) => {
  const admin = await open("/settings/people", "admin");
  await button(admin, "Invite").click();
  await field(admin, "Email").fill("finance@example.com");
  await button(admin, "Create link").click();

  const invited = await open(await takeSecret(admin, "Sign-in link"));
  await field(invited, "Password").fill(PASSWORD);
  await button(invited, "Save and sign in").click();
  await isLive(invited);

  const row = tableRow(admin, "finance@example.com");
  await button(row, "Manage finance@example.com").click();
  await field(admin, "Role").selectOption("viewer");
  await button(admin, "Save").click();
  await expect(row).toContainText("viewer");

  expectedErrors.push(/401/);
  await button(row, "Manage finance@example.com").click();
  await button(admin, "Deactivate").click();
  await button(admin.getByRole("dialog", { name: "Deactivate" }), "Deactivate").click();
  await expect(row).toContainText("Deactivated");
  await expect(invited).toHaveURL(/sign-in/);
});

test("a changed password is the only one that signs in", async ({ open, expectedErrors }) => {
  expectedErrors.push(/401/);
  const page = await open("/settings", "owner");
  await field(page, "Current password").fill(PASSWORD);
  await field(page, "New password").fill("another long password");
  await button(page, "Change password").click();
  await expect(page.getByText("Password changed")).toBeVisible();
  await button(page, "Sign out").click();

  await signIn(page, "owner@example.com", PASSWORD);
  await expect(page.getByRole("alert")).toBeVisible();
  await signIn(page, "owner@example.com", "another long password");
  await expect(page).toHaveURL("/overview");
});

test("a token works until it is revoked", async ({ capstan, open }) => {
  const page = await open("/settings", "viewer");
  await button(page, "New token").click();
  await field(page, "Name").fill("Reports");
  await button(page, "Create token").click();
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await button(page, "Copy: Your new token").click();
  const token = await takeSecret(page, "Your new token");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(token);
  expect((await capstan.send("GET", "/api/agents", token)).status).toBe(200);

  await button(tableRow(page, "Reports"), "Revoke").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await expect(page.getByText("No tokens")).toBeVisible();
  expect((await capstan.send("GET", "/api/agents", token)).status).toBe(401);
});

test("an admin sets how long calls wait, and the time zone", async ({ capstan, open }) => {
  const page = await open("/settings/organization", "admin");
  await field(page, "Held calls expire after").selectOption({ label: "5 min" });
  await button(card(page, "Approvals"), "Save").click();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  await field(page, "Time zone").fill("europe/berlin");
  await button(card(page, "Days"), "Save").click();
  await expect(field(page, "Time zone")).toHaveValue("Europe/Berlin");

  await page.goto(`/approvals/${await capstan.hold("Bash")}`);
  await expect(card(page, "Held call")).toContainText("Expires in 5 min");
});

test("deactivating shows the person's keys and agents first", async ({ capstan, open }) => {
  const { key } = await capstan.api("POST", "/agents/support/keys", {
    name: "Laptop",
    person: "owner@example.com",
  });
  const page = await open("/settings/people", "admin");
  await button(page, "Manage owner@example.com").click();
  await button(page, "Deactivate").click();
  const dialog = page.getByRole("dialog", { name: "Deactivate" });
  await expect(dialog.getByRole("listitem")).toHaveText([/Laptop on support/, /Support assistant.*no owner/]);
  expect((await capstan.authorize({ tool: "search" }, key)).status).toBe(200);

  await button(dialog, "Deactivate").click();
  await expect(tableRow(page, "owner@example.com")).toContainText("Deactivated");
  expect((await capstan.authorize({ tool: "search" }, key)).status).toBe(401);
});
