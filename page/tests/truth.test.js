// What the page says of a run is so, on a desktop and on a phone.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { cleanUp, mapping, report, select, show, sides, stepTo, text, texts, visitBoth } from "./browser.js";

/** @typedef {import("./browser.js").Page} Page */

after(cleanUp);

const runs = report(["runs.c"]);
const sections = report(["sections.c"]);
const copies = report(["copies.c"]);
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
    assert.deepEqual(await labels(page, "rows[1:1][:count+1]"), ["[1][0]", "[1][1]"]);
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
  for (const written of [sections, sectionsOnce]) {
    await visitBoth(written, async (page) => {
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
  }
});

test("a loop in a function that a kernel calls has its iterations", () =>
  visitBoth(copies, async (page) => {
    await openLoop(page, 9);
    assert.deepEqual(await texts(page, "#iterations .cells span"), ["0", "0", "1", "1"]);
  }));

test("a name stands for the copy that its own construct uses", () =>
  visitBoth(copies, async (page) => {
    const card = async (/** @type {string} */ name, /** @type {number} */ use) => {
      await page.locator(`#source .use:text-is("${name}")`).nth(use).click();
      return text(page, "#variable");
    };
    assert.match(await card("total", 2), /sharing reduction/i);
    assert.match(await card("total", 3), /sharing shared/i);
    assert.match(await card("scratch", 2), /lives in a register/);
    assert.match(await card("scratch", 3), /lives in shared memory/);
    await card("bins", 2);
    await page.locator("#variable .chip.shared").click();
    assert.match(await text(page, "#variable .reason"), /^It gathers one team's part of a reduction/);
  }));

test("mappers and reductions on members are named as such", () =>
  visitBoth(copies, async (page) => {
    const deeds = async (/** @type {string} */ name) => {
      await select(page, name);
      return text(page, "#variable .deeds li");
    };
    assert.equal(await deeds("first"), "line 17 maps it | line 17 maps it by a mapper, as l");
    assert.match(await deeds("store"), /line 17 maps it by a mapper, as l\.items\[0:l\.length\]/);
    assert.equal(
      await deeds("tally"),
      "line 33 has a reduction that combines private copies into tally.seen[:4] | line 33 maps it",
    );
    await show(page, "Transfers");
    await stepTo(page, /maps its data at line 27/);
    assert.match(await text(page, "#step .actions"), /pointer attached \(2 times\)/);
    const values = await texts(page, `${mapping("pair")} .device .value`);
    assert.equal(new Set(values.filter((it) => it.startsWith("0x"))).size, 2);
  }));

test("rows of a run-time length have their indices, and a write of the old value has its step", () =>
  visitBoth(copies, async (page) => {
    await show(page, "Transfers");
    await stepTo(page, /maps its data at line 41/);
    assert.deepEqual(await labels(page, "cube[2:1]"), ["[2][0][0]", "[2][0][1]", "[2][1][0]", "[2][1][1]"]);
    assert.deepEqual(await labels(page, "whole"), ["[0][0]", "[0][1]", "[0][2]", "[1][0]"]);
    await stepTo(page, /host changes its own copy at line 43/);
    assert.deepEqual(await sides(page, "same"), ["up to date 4 4", "1 of 2 stale 5 4", "ref count 1"]);
  }));

test("a stale value does not read the same as the new one", () =>
  visitBoth(report(["close.c", "--once"]), async (page) => {
    await show(page, "Transfers");
    await stepTo(page, /kernel/);
    assert.deepEqual((await sides(page, "close")).slice(0, 2), [
      "2 of 3 stale 0 1 0.1",
      "up to date -0 1.000000001 0.1",
    ]);
  }));

test("a comparison blames no kernel for another's fault", () =>
  visitBoth(runs, async (page) => {
    await show(page, "Compare");
    assert.deepEqual(new Set(await texts(page, "#compare-view td .status")), new Set(["the program fails"]));
  }));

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
      assert.equal(await text(page, ".step-title .link"), "line 33");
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

    assert.equal(await page.locator("#ranking .flag.status").count(), 4);
    assert.equal(await page.locator("#compare-view .flag.status").count(), 4);
    const lines = await texts(page, ".printed .stream");
    assert.equal(new Set(lines).size, 5);
    for (const line of lines) assert.match(line, /^<took> [\d.]+ from [\d.]+$/);
  }));
