import { readFileSync } from "node:fs";
import { button, card, field, tableRow } from "../support/console";
import { expect, test } from "../support/fixtures";

test("an export is edited and imported, with exactly the diff shown", async ({
  capstan,
  open,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 4[12]2/);
  await capstan.api("PUT", "/tenants/vip", { quota: { qps: 500 } });
  const page = await open("/settings/organization", "admin");
  const download = page.waitForEvent("download");
  await card(page, "Limits as code").getByRole("link", { name: "Export" }).click();
  const exported = readFileSync(await (await download).path(), "utf8");
  const choose = (text: string) =>
    field(page, "Limits file").setInputFiles({ name: "a.yaml", mimeType: "", buffer: Buffer.from(text) });

  await button(page, "Import").click();
  await choose(exported);
  await expect(field(page, "Preview")).toHaveText("No changes.");
  await expect(button(page, "Apply")).toBeDisabled();

  await choose("limits:\n  rate_limit_rpm: lots\n  timezone: Mars\n");
  await expect(page.getByRole("alert")).toHaveText([
    /Line 2: limits.rate_limit_rpm: Expected a whole number/,
    /Line 3: limits.timezone: Expected an IANA/,
  ]);

  await choose(exported.replace("qps: 500", "qps: 400").replace("timezone: UTC", "timezone: Asia/Tokyo"));
  await expect(tableRow(page, "override for requests")).toContainText("500400");
  await capstan.api("PUT", "/tenants/vip", { quota: { qps: 450 } });
  await button(page, "Apply").click();
  await expect(field(page, "Preview")).toContainText("changed these limits meanwhile");
  await expect(tableRow(page, "override for requests")).toContainText("450400");
  expect((await capstan.api("GET", "/org/limits")).timezone).toBe("UTC");

  await button(page, "Apply").click();
  await expect(page.getByText("2 changes applied")).toBeVisible();
  await expect(field(page, "Time zone")).toHaveValue("Asia/Tokyo");
  expect((await capstan.api("GET", "/tenants/vip")).quota).toEqual({ qps: 400 });

  const viewed = card(await open("/settings/organization", "viewer"), "Limits as code");
  await expect(viewed.getByRole("link", { name: "Export" })).toBeVisible();
  await expect(button(viewed, "Import")).toBeHidden();
});
