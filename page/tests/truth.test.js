// What the page says of a run is so, on a desktop and on a phone.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { cleanUp, mapping, report, select, show, sides, stepTo, text, texts, visitBoth } from "./browser.js";

/** @typedef {import("./browser.js").Page} Page */

after(cleanUp);

const runs = report(["runs.c"]);
const sections = report(["sections.c"]);
const sectionsOnce = report(["sections.c", "--once"]);

async function openLoop(/** @type {Page} */ page, /** @type {number} */ line) {
  await show(page, "Warps");
  await page.getByLabel("Loop at").selectOption(`line ${line}`);
}

function labels(/** @type {Page} */ page, /** @type {string} */ name) {
  return texts(page, `${mapping(name)} .device small`);
}

test("a repeated loop shows its first run, a spread one its threads, and one that faults its length", () =>
  visitBoth(runs, async (page) => {
    await openLoop(page, 7);
    assert.equal(await text(page, "#iterations .summary"), "2 iterations");
    assert.deepEqual(await texts(page, "#iterations .cells span"), ["0", "1"]);

    await openLoop(page, 11);
    assert.match(await text(page, "#iterations"), /64 iterations Several threads share an iteration/);
    await openLoop(page, 13);
    assert.match(
      await text(page, "#iterations"),
      /256 iterations This run is within iteration 0 of the loop at line 11/,
    );
    assert.deepEqual((await texts(page, "#iterations .cells span")).slice(0, 3), ["0", "1", "2"]);
    assert.equal(await page.locator("#iterations .notice").count(), 0);

    await openLoop(page, 16);
    assert.equal(await text(page, "#iterations .summary"), "100 iterations");
    assert.equal(
      await text(page, "#iterations .notice"),
      "A kernel faulted, and 68 of the iterations shown never began.",
    );
  }));

test("a variable that no kernel names still has its directives and kernels", async () => {
  await visitBoth(report(["../../../samples/heat.c"]), async (page) => {
    await select(page, "spare");
    assert.equal(await text(page, "#variable h2"), "spare lives on the host, and is mapped to the device");
    assert.deepEqual(await texts(page, "#variable .deeds li"), [
      "line 12 runs a kernel that reaches it through a pointer, as next[1:CELLS-2] and now[0:CELLS]",
      "line 20 maps it",
    ]);
  });
  await visitBoth(report(["reach.c"]), async (page) => {
    const card = async (/** @type {string} */ name) => {
      await select(page, name);
      return text(page, "#variable");
    };
    assert.match(
      await card("lent"),
      /is mapped to the device.*line 11 runs a kernel that reaches it through a pointer, as values\[0:n\]/,
    );
    assert.match(
      await card("store"),
      /line 22 maps it as grid\.cells\[0:4\] line 25 .* can reach it through the pointers in whole/,
    );
    assert.match(
      await card("heap"),
      /lives on the host No .* line 11 .* reaches heap\[0:4\] .* line 22 maps heap\[0:4\]/,
    );
    assert.match(await card("strides"), /the device has a copy of its own/);
    assert.match(await card("unused"), /lives on the host No directive maps it/);
  });
});

test("a reduction is named, and so is what shared memory holds", () =>
  visitBoth(report(["../../../samples/team_sums.c", "--once"]), async (page) => {
    await select(page, "sum");
    assert.match(
      await text(page, "#variable .reason"),
      /^The reduction at line 29 combines .* 32 bytes of shared memory/,
    );
    await page.locator("#variable .chip").click();
    assert.match(await text(page, "#variable .reason"), /^It holds a partial result/);
    await select(page, "digits");
    assert.equal(await text(page, "#variable h2"), "digits lives in shared memory");
    await show(page, "Kernel memory");
    assert.equal(await text(page, ".own-data"), "32 bytes: each warp's result for the reduction of sum");
  }));

test("elements have the source's indices, and a step shows those that it moved", () =>
  visitBoth(sections, async (page) => {
    await show(page, "Transfers");
    assert.deepEqual(await labels(page, "a[50:10]"), ["[50]", "[51]", "[52]", "[53]"]);
    assert.deepEqual(await labels(page, "table[2:2][0:3]"), ["[2][0]", "[2][1]", "[2][2]", "[3][0]"]);
    assert.deepEqual((await labels(page, "body.at[30:4]"))[0], ".at[30]");
    assert.deepEqual(await labels(page, "rows[1:1][:count+1]"), ["#2", "#3"]);
    await stepTo(page, /target update/);
    assert.equal(await text(page, ".moved"), "Copied from the device: [57] to [58]");
    assert.deepEqual(await texts(page, ".host .arrived"), ["[57] 57", "[58] 58"]);
    await stepTo(page, /target enter data/);
    assert.deepEqual(await texts(page, `${mapping("body.marks[4:2]")}:has-text("short") .device li`), [
      "[4] 44",
      "[5] 0",
    ]);
  }));

test("the host's last writes in a region have their own lines", async () => {
  await visitBoth(sections, async (page) => {
    await show(page, "Transfers");
    await stepTo(page, /host changes/);
    assert.equal(await text(page, ".step-title"), "The host changes its own copy at line 23 and line 24");
    assert.deepEqual(await texts(page, "#source .marked .number"), ["23", "24"]);
    await page.keyboard.press("ArrowRight");
    assert.match(
      await text(page, ".step-title"),
      /unmaps its data at line 25, where the region of line 17 ends$/,
    );
  });
  await visitBoth(sectionsOnce, async (page) => {
    await show(page, "Transfers");
    await stepTo(page, /host changes/);
    assert.match(await text(page, ".step-title"), /by line 25, where the region of line 17 ends$/);
  });
});

test("a kernel that writes -1 makes the host stale, and a block from omp_target_alloc shows", async () => {
  for (const written of [sections, sectionsOnce]) {
    await visitBoth(written, async (page) => {
      await show(page, "Transfers");
      await stepTo(page, /kernel/);
      assert.deepEqual(await sides(page, "filled"), [
        "stale 0 0 0 0",
        "up to date -1 -1 -1 -1",
        "ref count 2",
      ]);
      await stepTo(page, /omp_target_alloc/);
      assert.deepEqual(await sides(page, "block"), ["no copy", "unwritten ? ? ? ?", "from omp_target_alloc"]);
      await stepTo(page, /omp_target_memcpy/);
      assert.equal(await text(page, ".moved"), "Copied to the device: [1] to [2]");
      await stepTo(page, /kernel/);
      assert.equal((await sides(page, "block"))[1], "1 of 4 unwritten -1 10 20 ?");
      await stepTo(page, /omp_target_free/);
      assert.match((await sides(page, "block"))[1], /^freed/);
      assert.equal(await text(page, ".step-title .link"), written === sections ? "line 33" : "");
    });
  }
});

test("with --once, no view claims what did not run", () =>
  visitBoth(sectionsOnce, async (page) => {
    await show(page, "Check");
    assert.equal(await text(page, "#check-view"), "The checker did not run --once leaves it out.");
    await show(page, "Compare");
    assert.doesNotMatch(await text(page, "#compare-view"), /other ways|same results|estimate/);
  }));

test("a comparison ranks the totals by estimated time, and shows the line that differs", () =>
  visitBoth(report(["timed.c", "--compare"]), async (page) => {
    await show(page, "Compare");
    assert.match(await text(page, "#ranking h3"), /^All 2 kernels/);
    const times = async (/** @type {string} */ rows) =>
      (await texts(page, `${rows} td:first-of-type > strong`)).map(parseFloat);
    const ranked = await times("#ranking");
    assert.equal(ranked.length, 5);
    assert.deepEqual(
      ranked,
      [...ranked].sort((a, b) => a - b),
    );
    const [all, first, second] = await times('#compare-view tr:has-text("as built")');
    assert(Math.abs(all - first - second) < all / 50, `${all} is not ${first} and ${second}`);

    const lines = await texts(page, ".printed .stream");
    assert.equal(new Set(lines).size, 5);
    for (const line of lines) assert.match(line, /^<took> [\d.]+ from [\d.]+$/);
  }));
