import { setTimeout } from "node:timers/promises";
import { type BrowserContext, test as base, expect, type Page } from "@playwright/test";
import { Capstan, emailOf, PASSWORD, type Who } from "./capstan";

export { expect };

const HOUR = 3_600_000;
const LONGEST_TEST = 60_000;

type Fixtures = {
  /** `populated` has people and agents, `empty` has nobody, and `demo` is `serve --demo`. */
  installation: "populated" | "empty" | "demo";
  capstan: Capstan;
  /** Chromium logs each failed request as an error. A test that means one to fail lists it here. */
  expectedErrors: RegExp[];
  /** A browser of its own, signed in if `who` is given. Anything amiss in its console fails the test. */
  open: (path: string, who?: Who) => Promise<Page>;
};

export const test = base.extend<Fixtures>({
  installation: ["populated", { option: true }],

  capstan: async ({ installation }, use) => {
    // The built program has no fake clock, and counts start again on the hour.
    const leftOfHour = HOUR - (Date.now() % HOUR);
    if (leftOfHour < LONGEST_TEST) await setTimeout(leftOfHour);
    const capstan = new Capstan();
    try {
      await capstan.start(...(installation === "demo" ? ["--demo"] : []));
      if (installation === "populated") await capstan.populate();
      await use(capstan);
    } finally {
      await capstan.stop();
    }
  },

  expectedErrors: async ({}, use) => use([]),

  open: async ({ browser, capstan, expectedErrors }, use) => {
    const contexts: BrowserContext[] = [];
    const errors: string[] = [];
    await use(async (path, who) => {
      const context = await browser.newContext({ baseURL: capstan.url });
      contexts.push(context);
      context.on("weberror", (error) => errors.push(error.error().message));
      context.on("console", (message) => {
        if (["error", "warning"].includes(message.type())) errors.push(message.text());
      });
      context.on("request", (request) => {
        if (!request.url().startsWith(capstan.url)) errors.push(`A request left for ${request.url()}`);
      });
      if (who) {
        const data = { body: { email: emailOf(who), password: PASSWORD } };
        await expect(await context.request.post("/_console/sign_in", { data })).toBeOK();
      }
      const page = await context.newPage();
      await page.goto(path);
      if (who) await isLive(page);
      return page;
    });
    await Promise.all(contexts.map((context) => context.close()));
    expect(errors.filter((error) => !expectedErrors.some((expected) => expected.test(error)))).toEqual([]);
  },
});

export const connection = (page: Page) => page.getByRole("status", { name: "Connection" });
export const isLive = (page: Page) => expect(connection(page)).toHaveText("Live");
