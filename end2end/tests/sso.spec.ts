import type { Page } from "@playwright/test";
import { emailOf } from "../support/capstan";
import { button, card, field } from "../support/console";
import { expect, isLive, test } from "../support/fixtures";
import { CLIENT, startOpenId } from "../support/openid";

const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
const CONTINUE = "Continue with single sign-on";

async function logIn(page: Page, from: string, user: string) {
  await link(page, from).click();
  await field(page, "User").fill(user);
  await button(page, "Log in").click();
}

test("an admin sets it up, tries it, turns passwords off, and can still be let in", async ({
  capstan,
  open,
  expectedErrors,
}) => {
  test.slow();
  const issuer = await startOpenId(capstan.url, { admin: ["ops"] });
  expectedErrors.push(/422/, new RegExp(`left for ${issuer}/`));
  const page = await open("/settings/sso", "admin");
  await expect(page.getByRole("figure", { name: "Redirect URL" })).toHaveText(`${capstan.url}/sso/callback`);
  await field(page, "Issuer").fill(`${issuer}/.well-known/openid-configuration`);
  await field(page, "Client ID").fill(CLIENT.client_id);
  await field(page, "Client secret").fill(CLIENT.client_secret);
  await field(page, "Scopes").fill("openid email groups");
  await field(page, "Admin groups").fill("ops, security");
  await field(page, "Turn passwords off").check();
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("Passwords stay on until an admin has signed in");
  await field(page, "Turn passwords off").uncheck();
  await button(page, "Save").click();

  await logIn(page, "Try signing in", "admin");
  await expect(page.getByText("It works: an admin has signed in")).toBeVisible();
  await field(page, "Turn passwords off").check();
  await Promise.all([page.waitForEvent("load"), button(page, "Save").click()]);
  await link(page, "Account").click();
  await expect(page).toHaveURL("/settings");
  await expect(card(page, "Provider and roles")).toHaveCount(0);
  await expect(card(page, "Password")).toHaveCount(0);
  await button(page, "Sign out").click();
  await expect(link(page, CONTINUE)).toBeVisible();
  await expect(field(page, "Password")).toHaveCount(0);

  const rescued = await open(await capstan.run("people", "link", "--email", emailOf("admin")));
  await button(rescued, "Sign in").click();
  await isLive(rescued);
  await rescued.goto("/settings/sso");
  await button(rescued, "Remove").click();
  await button(rescued, "Remove it").click();
  await expect(field(rescued, "Issuer")).toHaveValue("");
  await expect(field(await open("/sign-in"), "Password")).toBeVisible();
});

test("a newcomer is told why not, and then lands where they were heading", async ({
  capstan,
  open,
  expectedErrors,
}) => {
  const groups = { analyst: ["sales"] };
  const issuer = await startOpenId(capstan.url, groups);
  expectedErrors.push(new RegExp(`left for ${issuer}/`));
  await capstan.api("PUT", "/org/sso", {
    issuer,
    ...CLIENT,
    scopes: "email groups",
    viewer_groups: ["finance"],
  });

  const page = await open("/audit?action=person");
  await link(page, CONTINUE).click();
  await button(page, "Cancel").click();
  await expect(page.getByRole("alert")).toContainText("Your provider did not sign you in");
  await logIn(page, CONTINUE, "analyst");
  await expect(page.getByRole("alert")).toContainText("You are in no group that may use Capstan");

  groups.analyst.push("finance");
  await link(page, CONTINUE).click();
  await expect(page).toHaveURL("/audit?action=person");
  await expect(page.getByText("joined through single sign-on as viewer")).toBeVisible();
});
