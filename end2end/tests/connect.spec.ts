import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Page } from "@playwright/test";
import type { Capstan } from "../support/capstan";
import { button } from "../support/console";
import { expect, test } from "../support/fixtures";

const CONNECT = "/agents/support/connect";

async function copied(page: Page, name: string) {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate(() => navigator.clipboard.writeText(""));
  await button(page, `Copy: ${name}`).click();
  const clipboard = () => page.evaluate(() => navigator.clipboard.readText());
  await expect.poll(clipboard).not.toBe("");
  return clipboard();
}

async function inShell(capstan: Capstan, script: string) {
  const env = { PATH: process.env.PATH, CAPSTAN_KEY: capstan.key };
  return (await promisify(execFile)("sh", ["-c", script], { env })).stdout;
}

test("with no upstreams, an admin is led to add one and others are told who can", async ({ open }) => {
  const owner = await open("/agents/support", "owner");
  await owner.getByRole("navigation", { name: "Agent" }).getByRole("link", { name: "Connect" }).click();
  await expect(owner.getByText("Once an admin adds")).toBeVisible();
  await expect(owner.getByRole("link", { name: "Add an upstream" })).toBeHidden();

  const admin = await open(CONNECT, "admin");
  await admin.getByRole("link", { name: "Add an upstream" }).click();
  await expect(admin).toHaveURL(/\/settings\/upstreams$/);
});

test("each upstream's set-up appears as it is added, without its address", async ({ capstan, open }) => {
  const page = await open(CONNECT, "owner");
  for (const [name, kind] of Object.entries({ gpt: "openai", claude: "anthropic", shop: "mcp" })) {
    await capstan.api("PUT", `/upstreams/${name}`, {
      kind,
      url: `${capstan.url}/private`,
      api_key: "secret",
    });
  }
  const variables = async (name: string, prefix: string) =>
    inShell(capstan, `${await copied(page, name)}\nprintenv ${prefix}_BASE_URL; printenv ${prefix}_API_KEY`);
  expect(await variables("gpt", "OPENAI")).toBe(`${capstan.url}/gateway/gpt/v1\n${capstan.key}\n`);
  expect(await variables("claude", "ANTHROPIC")).toBe(`${capstan.url}/gateway/claude\n${capstan.key}\n`);
  expect(JSON.parse(await copied(page, "shop")).mcpServers.shop.url).toBe(`${capstan.url}/mcp/shop`);
  expect(await (await page.reload())?.text()).not.toContain("/private");
});

test("the request, the hook and the exporter's variables work as copied", async ({ capstan, open }) => {
  const page = await open(CONNECT, "viewer");
  await expect(page.getByText("send each the same X-Session-Id header")).toBeVisible();
  const decision = await inShell(capstan, await copied(page, "Ask before each call"));
  expect(JSON.parse(decision).decision).toBe("allow");

  const [hook] = JSON.parse(await copied(page, "Claude Code hook")).hooks.PreToolUse[0].hooks;
  const hooked = await fetch(hook.url, {
    method: "POST",
    headers: { authorization: hook.headers.Authorization.replace(`$${hook.allowedEnvVars[0]}`, capstan.key) },
    body: JSON.stringify({ hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command: "ls" } }),
  });
  expect([hooked.status, await hooked.text()]).toEqual([200, ""]);

  const exporter = await copied(page, "OpenTelemetry traces");
  const variable = async (name: string) =>
    (await inShell(capstan, `${exporter}\nprintenv OTEL_EXPORTER_OTLP_TRACES_${name}`)).trim();
  const headers = new URLSearchParams(await variable("HEADERS"));
  const exported = await fetch(await variable("ENDPOINT"), {
    method: "POST",
    headers: [...headers],
    body: "{}",
  });
  expect(exported.status).toBe(200);
});
