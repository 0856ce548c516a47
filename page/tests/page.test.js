// Uses the page as a reader does.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { cleanUp, report, show, sides, source, text, texts, visit } from "./browser.js";

/** @typedef {import("./browser.js").Page} Page */

after(cleanUp);

const sharing = report(["sharing.c", "--compare"]);
const stale = report(["stale.c"]);

async function drawsEveryView(/** @type {Page} */ page) {
  for (const tab of await page.getByRole("tab").all()) {
    await tab.click();
    assert.notEqual(await text(page, ".panel:visible"), "");
  }
}

test("selecting a variable tells why it lives where it does", () =>
  visit(sharing, async (page) => {
    assert.equal(sharing.stdout, "32\n64\n32\n128\n");
    await page.locator("#source .use", { hasText: "histogram" }).first().click();
    assert.equal(await text(page, "#variable h2"), "histogram lives in shared memory");
    assert.equal(await text(page, "#variable .reason"), "The parallel region at line 16 writes it.");
    assert.deepEqual(await texts(page, "#variable .chain li"), [
      "line 15 its address is stored in counts",
      "line 18 its address is passed to tally",
      "line 5 its address is stored in bins",
      "line 7 threads write it through that address",
    ]);
    assert.deepEqual(await texts(page, "#source .marked .number"), ["5", "7", "14", "15", "18"]);
    assert.equal(await page.locator("#source .chosen").count(), 3);
  }));

test("a name has the home that it has at that place, and a letter for it", () =>
  visit(sharing, async (page) => {
    const letters = (/** @type {string} */ name) =>
      page
        .locator(`#source .use:text-is("${name}")`)
        .evaluateAll((nodes) => nodes.map((node) => getComputedStyle(node, "::after").content));
    assert.deepEqual(await letters("most"), ["none", '"M"', '"M"', "none"]);
    assert.deepEqual(await letters("row"), [...Array(5).fill('"R"'), ...Array(4).fill("none")]);
    assert.deepEqual(await letters("value"), ['"R"', '"R"']);
  }));

test("the keyboard alone selects variables and views", () =>
  visit(sharing, async (page) => {
    await page.keyboard.press("ArrowRight");
    assert.equal(await text(page, "#variable h2"), "bins lives in a register");
    await page.keyboard.press("ArrowRight");
    assert.equal(await text(page, "#variable h2"), "value lives in a register");

    await page.keyboard.press("2");
    for (let presses = 0; presses < 50 && (await text(page, ":focus")) !== "histogram"; presses++)
      await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    assert.equal(await text(page, "#variable h2"), "histogram lives in shared memory");

    await page.getByRole("tab", { selected: true }).focus();
    await page.keyboard.press("ArrowLeft");
    assert.equal(await text(page, "[role=tab][aria-selected=true]:focus"), "Profile");
  }));

test("stepping shows both copies, and which is stale", () =>
  visit(stale, async (page) => {
    await show(page, "Transfers");
    const next = () => page.getByRole("button", { name: "Next" }).click();
    assert.deepEqual(await sides(page, "a"), ["up to date 1 2 3 -4", "up to date 1 2 3 -4", "ref count 1"]);
    assert.deepEqual(await sides(page, "out"), ["up to date 7 7", "unwritten ? ?", "ref count 1"]);
    assert.deepEqual(await sides(page, "p"), ["up to date 5 0.5", "up to date 5 0.5", "ref count 1"]);
    await next();
    assert.match(await text(page, ".step-title"), /^The host changes its own copy at line 14$/);
    assert.deepEqual(await sides(page, "a"), [
      "up to date 1 20 3 -4",
      "1 of 100 stale 1 2 3 -4",
      "ref count 1",
    ]);
    await next();
    assert.equal((await sides(page, "a"))[2], "ref count 2");
    assert.deepEqual(await texts(page, "#source .marked .number"), ["15"]);

    await page.keyboard.press("ArrowRight");
    assert.deepEqual(await sides(page, "out"), ["stale 7 7", "up to date 2.5 1", "ref count 2"]);
    await page.keyboard.press("ArrowRight");
    await page.keyboard.press("ArrowRight");
    assert.deepEqual(await sides(page, "a"), ["up to date 1 20 3 -4", "up to date 1 20 3 -4", "ref count 1"]);
    assert.equal(await text(page, ".copy"), "→ 8 bytes");

    await page.keyboard.press("End");
    assert.equal(await text(page, "#step-number"), "Step 10 of 10");
    assert.deepEqual(await sides(page, "out"), ["up to date 2.5 1", "freed 2.5 1", "ref count 0"]);
    assert.deepEqual(await sides(page, "a"), [
      "1 of 100 stale: not copied back 1 20 3 0",
      "freed 1 20 3 9",
      "ref count 0",
    ]);
    await page.keyboard.press("ArrowLeft");
    await page.getByRole("button", { name: "Back" }).click();
    assert.equal(await text(page, "#step-number"), "Step 8 of 10");
  }));

test("values have the types of their variables, however they are mapped", () =>
  visit(report(["values.c", "--once"]), async (page) => {
    await show(page, "Transfers");
    await page.keyboard.press("ArrowRight");
    assert.deepEqual(await sides(page, "table"), ["up to date 1 50 3", "1 of 3 stale 1 2 3", "ref count ∞"]);
    assert.deepEqual(await sides(page, "last"), ["stale 0", "up to date 5", "ref count 1"]);
    assert.equal((await sides(page, "out[0:10]"))[1], "4 of 10 unwritten -5 -6 -7 ?");
    assert.equal((await sides(page, "s.v[0:s.n]"))[1], "up to date 2 1236.568 2471.136 3705.703");
    // An attached pointer differs between the sides, and is right on both.
    assert.match((await sides(page, "a")).join(), /^up to date 6 0x\S+,up to date 6 0x/);
  }));

test("the picture of a kernel's memory follows the options", () =>
  visit(report(["memory.c", "--once", "--shared-limit=256", "--mode=generic"]), async (page) => {
    await show(page, "Kernel memory");
    const area = (/** @type {string} */ title) => text(page, `.area:has(h4:has-text("${title}"))`);
    assert.deepEqual(await texts(page, ".loops li"), [
      "The loop at line 10 is divided among the threads of one team.",
    ]);
    assert.match(await area("Stack"), /own ?160 bytes/);
    assert.doesNotMatch(await area("Stack"), /pair/);
    assert.match(await area("Registers"), /pair/);
    assert.match(
      await area("Shared memory"),
      /takes 64 of a budget of 256 bytes Within the frame small 0–64/,
    );
    assert.match(await area("Slab"), /large 0–4,096/);
    assert.match(await area("Capture record"), /line 10 &\w+ 0–8 &\w+ 8–16/);
    assert.match(await area("Mapped"), /result/);
  }));

test("the timelines show SPMD beside the state machine", () =>
  visit(sharing, async (page) => {
    await show(page, "Warps");
    assert.match(await text(page, "#warps-view .introduction"), /not a GPU's/);
    assert.match(await text(page, ".timeline h3"), /^SPMD as built .* \| State machine --mode=generic /);
    const [spmd, generic] = await page.locator(".timeline").all();
    const bars = (/** @type {typeof spmd} */ timeline, /** @type {string} */ activity) =>
      timeline
        .locator(".lane:not(.axis)")
        .evaluateAll((lanes, it) => lanes.map((lane) => lane.querySelector(it) !== null), `.${activity}`);
    assert.deepEqual(await bars(generic, "sequential"), [true, false, false, false]);
    assert.deepEqual(await bars(generic, "parallel"), [true, true, true, true]);
    assert.deepEqual(await bars(spmd, "parallel"), [true, true, true, true]);

    await generic.locator(".chart").focus();
    await page.keyboard.press("ArrowDown");
    const readouts = [];
    for (let presses = 0; presses < 4; presses++) {
      await page.keyboard.press("ArrowRight");
      readouts.push(await generic.locator(".readout").innerText());
    }
    assert.match(readouts.join("\n"), /^Warp 1: waiting at a barrier at line 12/m);
  }));

test("each iteration shows its team and thread", () =>
  visit(sharing, async (page) => {
    await show(page, "Warps");
    assert.deepEqual(await texts(page, "#iterations .caption"), [
      "team 0: 0",
      "team 1: 1",
      "team 2: 2",
      "team 3: 3",
    ]);
    await page.getByLabel("Loop at").selectOption("line 16");
    const threads = Array.from({ length: 256 }, (_, iteration) => String(iteration % 128));
    assert.deepEqual(await page.locator("#iterations .cells span").allTextContents(), threads);
    assert.equal((await texts(page, "#iterations tbody tr"))[1], "team 0, thread 1 1, 129");
  }));

test("the profile gives estimates, and points to what is slow", async () => {
  await visit(report(["../../../tests/profile/columns.c"]), async (page) => {
    await show(page, "Profile");
    assert.match(await text(page, "#profile-view .introduction"), /on an H100.*No GPU was timed/);
    assert.match(await text(page, "#profile-view tbody"), /kernel main_l6 \d+% [\d.]+ µs line 6 .*limit: l2/);
    assert.match(await text(page, "#profile-view .finding"), /uncoalesced-access.*line 14.*swap the loops/);
  });
  await visit(report(["stale.c", "--once"]), async (page) => {
    await show(page, "Profile");
    assert.match(await text(page, "#profile-view"), /no profile --once leaves it out/);
  });
});

test("the checker's findings stand at their lines", async () => {
  await visit(stale, async (page) => {
    assert.match(
      await text(page, "#source .line:has(.number:text-is('17')) + .callout.error"),
      /^stale-read /,
    );
    await show(page, "Check");
    assert.match((await texts(page, ".finding"))[0], /error stale-read .* Fix: .*target update/);
  });
  await visit(sharing, async (page) => assert.match(await text(page, "#facts"), /check clean/));
});

test("source, IR and PTX are linked by line", () =>
  visit(sharing, async (page) => {
    await show(page, "Code");
    await page
      .locator("#ptx .line", { hasText: /\b(atom|red)\./ })
      .first()
      .click();
    assert.deepEqual(await texts(page, "#source .current .number"), ["7"]);
    assert.match(await text(page, "#ir .current"), /atomic add/);
    assert.match(await text(page, "#line-costs"), /active threads 32.0 of 32 .* atomics 1,024/);
    await page.locator("#source .line").nth(18).click();
    assert.match(await text(page, "#ptx .current"), /st\.global/);
    assert.match(await text(page, "#line-costs"), /line 19 .* global sectors 4 /);
    await page.keyboard.press("ArrowLeft");
    assert.notDeepEqual(await texts(page, "#source .current .number"), ["19"]);
  }));

test("a comparison gives each way's costs, and says which breaks", () =>
  visit(sharing, async (page) => {
    await show(page, "Compare");
    const [names, rows] = [await texts(page, "#ranking tbody th"), await texts(page, "#ranking tbody tr")];
    assert.deepEqual([...names].sort(), [
      "--captures=record SPMD",
      "--mode=generic --captures=record State machine",
      "--mode=generic State machine",
      "--placement=global SPMD",
      "--placement=local State machine",
      "as built SPMD",
    ]);
    assert.match(rows[names.indexOf("as built SPMD")], /µs [\d,]+ 4 \d+ 32 0 0$/);
    assert.match(rows[names.indexOf("--placement=global SPMD")], /× 0 \d{2,} 0$/);
    assert.match(rows[5], /^--placement=local .* fails/);
    assert.match(await text(page, "#compare-view .stream"), /histogram/);
  }));

test("every way of building the kernels gets the same input", () => {
  const written = report(["input.c", "--", "2"], "100\n");
  assert.equal(written.stdout, "9900\n");
  return visit(written, async (page) => {
    await show(page, "Compare");
    assert.equal(await page.locator("#compare-view tbody tr").count(), 2);
    assert.equal(await text(page, "#compare-view .status"), "Every way gives the same results.");
  });
});

test("a kernel that faults still gets a page", () => {
  const written = report(["faults.c"]);
  assert.match(written.stderr, /warning: the program exited with status 1/);
  return visit(written, async (page) => {
    await drawsEveryView(page);
    await show(page, "Transfers");
    await page.keyboard.press("End");
    assert.match(await text(page, "#step"), /The kernel main_l8 faults.*faults\.c:9: error/);
    await show(page, "Check");
    assert.match(await text(page, "#check-view .notice"), /could not watch the rest of the run/);
  });
});

test("a crash on the host keeps the steps before it", () =>
  visit(report(["faults.c", "--once", "--", "abort"]), async (page) => {
    assert.match(await text(page, "#facts"), /was ended by signal 6/);
    await drawsEveryView(page);
    await show(page, "Transfers");
    assert.deepEqual(await sides(page, "fine"), ["up to date 0 0 0 0", "up to date 0 0 0 0", "ref count 1"]);
  }));

/** A program that divides a loop, and then does `last`. */
function endingWith(/** @type {string} */ name, /** @type {string} */ last) {
  const loop = "#pragma omp target parallel for\nfor (int i = 0; i < 64; i++) a[i] = i;";
  return source(name, `#include <stdlib.h>\nint a[64];\nint main(void) {\n${loop}\n${last}\n}\n`);
}

test("what a crash on the host loses is unknown, not absent", () =>
  visit(report([endingWith("crash.c", "abort();")]), async (page) => {
    assert.match(await text(page, "#facts"), /check incomplete/);
    await show(page, "Kernel memory");
    assert.match(await text(page, ".panel:visible"), /launches unknown/);
    await show(page, "Warps");
    assert.match(await text(page, ".panel:visible"), /This is unknown/);
  }));

test("a program's own exit status keeps the comparison", () =>
  visit(report([endingWith("status.c", "return 1;")]), async (page) => {
    await show(page, "Compare");
    assert.match(await text(page, "#compare-view tbody"), /\d×/);
    assert.equal(await text(page, "#compare-view .status"), "Every way gives the same results.");
  }));

test("the steps leave out the items that only hold others", () =>
  visit(report(["../../../samples/04_pointers.c", "--once"]), async (page) => {
    await show(page, "Transfers");
    const step = await text(page, "#step");
    assert.equal(step.match(/new, ref count 1/g)?.length, 2);
    assert.doesNotMatch(step, /room for/);
  }));

test("source text, names and output stay text", () => {
  const markup = "</script><!-- data --><script>alert(1)</script><img src=x onerror=alert(2)>";
  const lines = [
    "#include <stdio.h>",
    `// ${markup} é`,
    "int main(void) {",
    "  int x = 0;",
    "#pragma omp target map(x)",
    `  x = printf("${markup}\\n");`,
    "}",
  ];
  const path = source('<!--<b>é".c', `\ufeff${lines.join("\r\n")}\r\n`);
  return visit(report([path]), async (page) => {
    await drawsEveryView(page);
    assert.equal(await text(page, "#stdout"), markup);
    assert.equal(await text(page, "h1"), path);
    assert.equal(await page.locator("img, b").count(), 0);
    await show(page, "Code");
    assert.deepEqual(await page.locator("#source .text").allTextContents(), lines);
    assert.notEqual(await text(page, "#ptx .current"), "");
  });
});

test("a million events give a page under 5 MB that says what it left out", () => {
  const written = report(["million.c", "--once"]);
  assert(written.bytes < 5e6, `${written.bytes} bytes`);
  return visit(written, async (page) => {
    await page.locator("#left-out summary").click();
    assert.match(
      await text(page, "#left-out"),
      /49\d{3} constructs and calls are missing.*bytes from the middle of the program's output/,
    );
    assert.match(await text(page, "#facts"), /launches 50,000/);
    await show(page, "Output");
    assert.match(await text(page, "#output-view .introduction"), /after \d,\d{3},\d{3} events/);
    await show(page, "Transfers");
    await page.keyboard.press("End");
    assert.match(
      await text(page, "#step .notice"),
      /leaves out 49,\d{3} constructs or calls before this step/,
    );
    assert.equal((await sides(page, "a"))[0], "up to date 50000 0 0 0");
  });
});

test("a huge source is cut, and a program needs no kernel", () => {
  const written = report([
    source("huge.c", `int main(void) {}\n${`// ${"<".repeat(400)}\n`.repeat(3000)}`),
    "--once",
  ]);
  assert(written.bytes < 5e6, `${written.bytes} bytes`);
  return visit(written, async (page) => {
    assert.match(
      (await page.locator("#left-out").textContent()) ?? "",
      /The last \d+ of 3001 lines of .*huge\.c/,
    );
    await drawsEveryView(page);
  });
});

test("it follows the system's theme, and fits a projector", () =>
  visit(
    sharing,
    async (page) => {
      const isDark = () =>
        page.evaluate(() => parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128);
      assert(await isDark());
      await page.getByRole("button", { name: "Light" }).click();
      assert(!(await isDark()));
      for (const tab of await page.getByRole("tab").all()) {
        await tab.click();
        const overflows = await page
          .locator("html, .panel:visible")
          .evaluateAll((nodes) => nodes.some((it) => it.scrollWidth > it.clientWidth));
        assert(!overflows, await tab.innerText());
      }
    },
    { colorScheme: "dark", viewport: { width: 1024, height: 768 } },
  ));
