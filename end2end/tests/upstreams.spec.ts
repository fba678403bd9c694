import { button, card, field } from "../support/console";
import { expect, test } from "../support/fixtures";
import { PROVIDER_KEY, startProvider } from "../support/provider";

const PAGE = "/settings/upstreams";
const saved = { kind: "openai", url: "https://models.example.com", api_key: PROVIDER_KEY };

test("an admin adds an upstream, tests it, mends its key and deletes it", async ({ capstan, open }) => {
  const [url, page] = [await startProvider(), await open(PAGE, "admin")];
  const row = page.getByRole("group", { name: "main" });
  await expect(page.getByText("No upstreams")).toBeVisible();
  await button(page, "Add").click();
  await field(page, "Name").fill("main");
  await field(page, "Kind").selectOption("anthropic");
  await expect(field(page, "URL")).toHaveValue("https://api.anthropic.com");
  await field(page, "URL").fill(`${url}/v1/`);
  await field(page, "Kind").selectOption("openai");
  await field(page, "API key").fill("sk-mistyped");
  await button(page, "Save").click();
  await expect(row.getByText(url, { exact: true })).toBeVisible();
  await button(row, "Test").click();
  await expect(row.getByRole("alert")).toContainText("refusing the API key");

  await button(row, "Edit main").click();
  await expect(field(page, "API key")).toBeEmpty();
  await field(page, "API key").fill(` ${PROVIDER_KEY} `);
  await button(page, "Save").click();
  await expect(row.getByRole("alert")).toBeHidden();
  await button(row, "Test").click();
  await expect(row.getByRole("status")).toHaveText("It works, and lists 2 models.");
  expect(await (await page.request.get(PAGE)).text()).not.toContain(PROVIDER_KEY);

  await button(row, "Delete main").click();
  await button(page, "Delete upstream").click();
  await expect(page.getByText("No upstreams")).toBeVisible();
  expect((await capstan.api("GET", "/upstreams")).items).toEqual([]);
  await page.goto("/audit?action=upstream");
  await expect(page.getByText("replaced the API key")).toBeVisible();
});

test("a taken name is refused, and a new URL needs the key again", async ({
  capstan,
  open,
  expectedErrors,
}) => {
  expectedErrors.push(/409|422/);
  await capstan.api("PUT", "/upstreams/main", saved);
  const page = await open(PAGE, "admin");
  await button(page, "Add").click();
  await field(page, "Name").fill("main");
  await button(page, "Save").click();
  await expect(field(page, "Name")).toHaveAccessibleDescription(/already an upstream named main/);
  await button(page, "Cancel").click();

  await button(page, "Edit main").click();
  await field(page, "URL").fill("https://other.example.com");
  await button(page, "Save").click();
  await expect(field(page, "API key")).toHaveAccessibleDescription(/Enter the key again/);
  await field(page, "Remove the saved key").check();
  await button(page, "Save").click();
  await expect(page.getByRole("group", { name: "main" })).toContainText("No key");
});

test("a viewer reads upstreams, and a member is not offered them", async ({ capstan, open }) => {
  await capstan.api("PUT", "/upstreams/main", saved);
  const viewer = await open(PAGE, "viewer");
  await expect(card(viewer, "Upstreams")).toContainText(saved.url);
  await expect(card(viewer, "Upstreams").getByRole("button")).toHaveCount(0);
  const member = await open("/settings", "owner");
  await expect(member.getByRole("link", { name: "Upstreams" })).toHaveCount(0);
});

test("an admin changes the gateway's settings", async ({ capstan, open }) => {
  const page = await open("/settings/organization", "admin");
  await field(page, "Keep the request open for").selectOption({ label: "No time at all" });
  await field(page, "Output tokens to reserve").fill("16k");
  await field(page, "Give up after a silence of").selectOption({ label: "2 min" });
  for (const title of ["Held calls at the gateway", "Model requests", "Upstream timeout"]) {
    await button(card(page, title), "Save").click();
  }
  await expect(field(page, "Output tokens to reserve")).toHaveValue("16,000");
  await expect
    .poll(() => capstan.api("GET", "/org/settings"))
    .toMatchObject({
      gateway_wait_seconds: 0,
      default_max_output_tokens: 16000,
      upstream_timeout_seconds: 120,
    });
});
