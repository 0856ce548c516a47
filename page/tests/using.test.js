// Finding one's way in the page: by its address, by a finger and by the keyboard.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { cleanUp, PHONE, report, select, show, text, texts, visit, visitBoth } from "./browser.js";

/** @typedef {import("./browser.js").Page} Page */

after(cleanUp);

const sharing = report(["sharing.c", "--compare"]);

function view(/** @type {Page} */ page) {
  return text(page, "[role=tab][aria-selected=true]");
}

/** Whether its first line is on the screen, with nothing over it. */
function isInSight(/** @type {Page} */ page, /** @type {string} */ selector) {
  return page
    .locator(selector)
    .first()
    .evaluate((node) => {
      const { left, top, width, height } = node.getBoundingClientRect();
      return node.contains(
        document.elementFromPoint(left + Math.min(width / 2, 20), top + Math.min(height / 2, 8)),
      );
    });
}

test("Back and Forward move between views, and a reload keeps the step and the selection", () =>
  visitBoth(sharing, async (page) => {
    const reaches = (/** @type {string} */ id) => page.waitForSelector(`body[data-view="${id}"]`);
    await select(page, "histogram");
    await show(page, "Transfers");
    await page.keyboard.press("ArrowRight");
    await show(page, "Warps");
    await page.getByLabel("Loop at").selectOption("line 16");
    await page.locator("#iterations .cells span").nth(130).click();
    await page.reload();
    assert.equal(await text(page, "#iterations .readout"), "Iteration 130: team 0, thread 2.");
    assert(await isInSight(page, "h1"));

    await page.goBack();
    await reaches("transfers");
    await page.reload();
    assert.equal(await text(page, "#step-number"), "Step 2 of 3");
    await page.goBack();
    await reaches("variables");
    assert.equal(await text(page, "#variable h2"), "histogram lives in shared memory");
    await page.goForward();
    await reaches("transfers");

    await page.evaluate(() => (location.hash = "code?line=19"));
    await reaches("code");
    assert.deepEqual(await texts(page, "#source .current .number"), ["19"]);
    await page.evaluate(
      () => (location.hash = "warps?loop=99&bar=7.7.7&variable=999&zoom=x&line=1.9&kernel=9"),
    );
    await reaches("warps");
  }));

test("nothing spills out of a phone's screen, and no value is cut or only in a tooltip", async () => {
  for (const written of [sharing, report(["values.c"])]) {
    await visit(
      written,
      async (page) => {
        assert(await isInSight(page, "h1"));
        for (const tab of await page.getByRole("tab").all()) {
          assert(await isInSight(page, `#${await tab.getAttribute("id")}`));
          await tab.tap();
          if ((await view(page)) === "Transfers") await page.getByRole("button", { name: "Next" }).tap();
          const spilling = await page
            .locator("html, header *, nav *, .panel:visible *, #source")
            .evaluateAll((nodes) =>
              nodes
                .filter((it) => !it.closest(".listing, .chart"))
                .filter(
                  (it) =>
                    it.getBoundingClientRect().right > 390 ||
                    (it.clientWidth > 0 && it.scrollWidth > it.clientWidth + 1),
                )
                .map((it) => `${it.tagName}.${it.className}`),
            );
          assert.deepEqual(spilling, [], await view(page));
          assert.equal(await page.locator("body [title]").count(), 0);
          await page.evaluate(() => scrollTo(0, 0));
        }
        await show(page, "Code");
        assert.equal((await page.locator("#ptx").boundingBox())?.width, 390);
      },
      PHONE,
    );
  }
});

test("whatever is selected comes into view", () =>
  visitBoth(sharing, async (page) => {
    await page.locator("#variables-view table .chip").last().click();
    assert(await isInSight(page, "#variable h2"));
    await select(page, "histogram");
    assert(await isInSight(page, "#variable h2"));
    await page.locator("#variable .chain .link").last().click();
    assert(await isInSight(page, "#source .current"));

    await show(page, "Kernel memory");
    await page.locator(".area.mapped .chip").click();
    assert(await isInSight(page, "#variable h2"));

    await show(page, "Warps");
    await page.locator(".timeline").last().locator(".bar.parallel").last().dispatchEvent("click");
    assert(await isInSight(page, "#source .marked"));
    assert(await isInSight(page, ".readout:has-text('Warp 3')"));

    await show(page, "Code");
    await page.locator("#source .line").nth(18).click();
    assert(await isInSight(page, "#line-costs"));
    const ptx = await page.locator("#ptx .current").all();
    assert(
      (await Promise.all(ptx.map((_, index) => isInSight(page, `#ptx .current >> nth=${index}`)))).includes(
        true,
      ),
    );
  }));

test("the keys do what the foot says", async () => {
  for (const width of [1366, 390]) {
    await visit(
      sharing,
      async (page) => {
        const foot = () => text(page, "#keys");
        await page.keyboard.press("4");
        assert.match(await foot(), /← → move in a timeline/);
        await page.keyboard.press("ArrowRight");
        assert.match(await text(page, ".readout"), /^Warp 0: /);
        await page.keyboard.press("ArrowDown");
        assert.match(await text(page, ".readout"), /^Warp 1: /);
        await page.locator(".iterations").focus();
        assert.match(await foot(), /previous or next iteration/);
        await page.keyboard.press("ArrowRight");
        assert.equal(await text(page, "#iterations .readout"), "Iteration 0: team 0, thread 0.");

        await page.getByLabel("Zoom").focus();
        await page.keyboard.press("5");
        assert.equal(await view(page), "Code");
        assert.match(await foot(), /← → previous or next line that ran/);
        const line = await text(page, "#source .current .number");
        await page.locator("#ptx").focus();
        assert.match(await foot(), /← → ↑ ↓ scroll$/);
        await page.keyboard.press("ArrowRight");
        await page.waitForFunction(() => document.getElementById("ptx")?.scrollLeft);
        assert.equal(await text(page, "#source .current .number"), line);
      },
      { viewport: { width, height: 768 } },
    );
  }
});

test("the hottest line is named, and a table that is cut short says so", () =>
  visitBoth(sharing, async (page) => {
    await show(page, "Code");
    const counts = await page.locator("#source .count").allTextContents();
    const numbers = counts.map((count) => Number(count.replaceAll(",", "")));
    const hottest = numbers.indexOf(Math.max(...numbers)) + 1;
    assert.match(
      await text(page, "#hottest"),
      new RegExp(`^The hottest is line ${hottest} ?, .* with \\d+% of`),
    );
    await page.locator("#source .line").first().click();
    await page.locator("#hottest .link").first().click();
    assert.equal(await text(page, "#source .current .number"), String(hottest));

    await show(page, "Warps");
    await page.getByLabel("Loop at").selectOption("line 16");
    assert.equal(await text(page, ".cut"), "4 of 128 workers. Show all");
    await page.getByRole("button", { name: "Show all" }).click();
    assert.equal(await page.locator("#iterations tbody tr").count(), 128);
  }));
