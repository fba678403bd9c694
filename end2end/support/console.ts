import type { Locator, Page } from "@playwright/test";

type Scope = Page | Locator;

export const button = (scope: Scope, name: string) => scope.getByRole("button", { name, exact: true });
export const field = (scope: Scope, label: string) => scope.getByLabel(label, { exact: true });
export const card = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const limitRow = (page: Page, sentence: string) => page.getByRole("group", { name: sentence });
export const tableRow = (page: Page, text: string) => page.getByRole("row").filter({ hasText: text });
export const sidebarLink = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Main" }).getByRole("link", { name });

/** Opens the editor for a new cap and fills it in, without saving. */
export async function draftCap(page: Page, calls: string, tool: string, then = "stop") {
  await button(page, "Add a cap").click();
  await field(page, "Calls").fill(calls);
  await field(page, "Tool").fill(tool);
  await field(page, "Past the cap").selectOption({ label: then });
}

/** Reads the secret that a dialog shows once, and closes the dialog. */
export async function takeSecret(page: Page, name: string) {
  const secret = await page.getByRole("figure", { name }).locator("pre").innerText();
  await button(page, "Done").click();
  return secret;
}

export async function signIn(page: Page, email: string, password: string) {
  await field(page, "Email").fill(email);
  await field(page, "Password").fill(password);
  await button(page, "Sign in").click();
}
