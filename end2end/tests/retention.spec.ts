import { button, card, field } from "../support/console";
import { expect, isLive, test } from "../support/fixtures";

const CALLS = "Keep call records for";

test("a change that deletes nothing is saved at once, and others only read it", async ({ capstan, open }) => {
  const page = await open("/settings/organization", "admin");
  await field(page, CALLS).selectOption({ label: "Ever" });
  await field(page, "Keep audit entries for").selectOption({ label: "365 days" });
  await button(card(page, "Retention of calls"), "Save").click();
  await expect.poll(() => capstan.api("GET", "/org/retention")).toMatchObject({ call_days: null });
  await button(card(page, "Retention of the audit"), "Save").click();
  await expect.poll(() => capstan.api("GET", "/org/retention")).toMatchObject({ audit_days: 365 });

  const viewer = await open("/settings/organization", "viewer");
  await expect(card(viewer, "Retention of the audit")).toContainText("365 days");
  await expect(button(viewer, "Save")).toHaveCount(0);
});

test.describe("with 30 days of history", () => {
  test.use({ installation: "demo" });

  test("shortening says what it will delete before anything is saved", async ({ capstan, open }) => {
    test.slow();
    const page = await open(capstan.link);
    await isLive(page);
    const saved = async () => (await (await page.request.get("/api/org/retention")).json()).call_days;
    await page.goto("/settings/organization");
    await isLive(page);
    await field(page, CALLS).selectOption({ label: "7 days" });
    const save = button(card(page, "Retention of calls"), "Save");
    await save.click();
    await expect(page.getByRole("dialog")).toContainText(/this deletes [\d,]+ call records/);
    await button(page, "Cancel").click();
    expect(await saved()).toBe(90);

    await save.click();
    await button(page, "Save and delete").click();
    await expect(page.getByRole("dialog")).toHaveCount(0);
    await expect(save).toBeDisabled();
    expect(await saved()).toBe(7);
  });
});
