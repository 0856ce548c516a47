// Makes up programs that print who ran each iteration and which side is stale, and compares the page with that.
//
// PAGE_PROGRAMS says how many of each kind there are to be.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { cleanUp, PHONE, report, show, source, stepTo, texts, visit } from "./browser.js";

after(cleanUp);

const PROGRAMS = Number(process.env.PAGE_PROGRAMS ?? 2);

class Dice {
  constructor(/** @type {number} */ seed) {
    this.state = seed * 7919 + 1;
  }

  /** From `low` to `high`, both included. */
  roll(/** @type {number} */ low, /** @type {number} */ high) {
    this.state = (this.state * 48271) % 2147483647;
    return low + ((this.state >> 4) % (high - low + 1));
  }

  /**
   * @template Item
   * @param {Item[]} items
   */
  pick(...items) {
    return items[this.roll(0, items.length - 1)];
  }
}

const LOOPS_PRELUDE = `#include <omp.h>
#include <stdio.h>
#include <string.h>
static int who[4][3][200];
#define NOTE(row, turn, i) who[row][turn][i] = 1 + omp_get_team_num() * 1024 + omp_get_thread_num()
static void tell(int line) {
  int *run = who[0][0];
  while (run < who[3][2] && !*run) run += 200;
  printf("%d:", line);
  for (int i = 0; i < 200 && run[i]; i++) printf(" %d.%d", (run[i] - 1) / 1024, (run[i] - 1) % 1024);
  printf("\\n");
  memset(who, 0, sizeof who);
}
int main(void) {`;

/** Each form's lines. The one that starts with `@` has the loop that the program tells of. */
function loopForms(/** @type {Dice} */ dice) {
  const schedule = () =>
    dice.pick(
      "",
      "schedule(static)",
      "schedule(dynamic)",
      "schedule(guided)",
      `schedule(static, ${dice.roll(1, 9)})`,
    );
  const teams = () => `num_teams(${dice.roll(1, 5)})`;
  const dealing = () => dice.pick("", "dist_schedule(static)", `dist_schedule(static, ${dice.roll(1, 30)})`);
  const threads = () => dice.pick("", `num_threads(${dice.roll(1, 70)})`);
  const changing = () => `num_threads(${dice.pick("1 + 20 * turn", "45 - 20 * turn", "2 + row + turn")})`;
  const trips = () =>
    dice.pick(`${dice.roll(1, 60)} * (turn + 1)`, `${dice.roll(1, 90)} * turn`, "70 - 30 * turn");
  const inner = (/** @type {string} */ limit) => `for (int i = 0; i < ${limit}; i++) NOTE(row, turn, i);`;
  const turns = "for (int turn = 0; turn < 3; turn++) {";
  const [rows, columns] = [dice.roll(1, 14), dice.roll(1, 14)];
  return [
    [
      `@target teams distribute parallel for ${teams()} ${dealing()} ${threads()} ${schedule()}`,
      `for (int i = 0; i < ${dice.roll(1, 200)}; i++) NOTE(0, 0, i);`,
    ],
    [
      `@target teams distribute parallel for collapse(2) ${teams()} ${threads()} ${schedule()}`,
      `for (int i = 0; i < ${rows}; i++) for (int j = 0; j < ${columns}; j++) NOTE(0, 0, i * ${columns} + j);`,
    ],
    [`#target teams ${teams()}`, turns, "int row = 0;", `@distribute ${dealing()}`, inner(trips()), "}"],
    ["#target", turns, "int row = 0;", `@parallel for ${changing()} ${schedule()}`, inner(trips()), "}"],
    [
      `#target parallel ${threads()}`,
      turns,
      "int row = 0;",
      `@for nowait ${schedule()}`,
      inner(trips()),
      "}",
    ],
    [
      `#target teams distribute ${teams()} ${dealing()}`,
      `for (int row = 0; row < 4; row++) if (row >= ${dice.roll(0, 2)})`,
      turns,
      `@parallel for ${changing()} ${schedule()}`,
      inner(`row + ${trips()}`),
      "}",
    ],
    [
      `#target teams ${teams()}`,
      turns,
      "int row = 0;",
      `@distribute parallel for ${dealing()} ${changing()} ${schedule()}`,
      inner(trips()),
      "}",
    ],
  ];
}

function loopsProgram(/** @type {Dice} */ dice) {
  const lines = LOOPS_PRELUDE.split("\n");
  for (const form of loopForms(dice)) {
    const told = lines.length + 1 + form.findIndex((line) => line.startsWith("@"));
    lines.push(...form.map((line) => line.replace(/^[@#]/, "#pragma omp ")), `tell(${told});`);
  }
  return `${lines.join("\n")}\n}\n`;
}

/** The program keeps its own note of who wrote each element last, and looks at the device's copy after each change. */
function copiesProgram(/** @type {Dice} */ dice, /** @type {boolean} */ isOnce) {
  const type = dice.pick("int", "long", "float", "double", ...(isOnce ? [] : ["signed char", "short"]));
  const [first, length] = [dice.roll(0, 40), dice.pick(dice.roll(2, 12), dice.roll(13, 700))];
  const isSent = dice.pick(true, false);
  const changes = Array.from({ length: 24 }, (_, index) => {
    const start = dice.pick(0, dice.roll(0, length - 1));
    const [from, count] = [first + start, dice.pick(length - start, dice.roll(1, length - start))];
    const each = (/** @type {string} */ body) => `for (int i = ${from}; i < ${from + count}; i++) ${body};`;
    const value = dice.pick("-1", "0", "7", "i % 3 - 1");
    const kernel = `target ${dice.pick("", "teams distribute parallel for")} ${dice.pick("", "nowait")}`;
    const onDevice = [
      `#pragma omp ${kernel}`,
      each(`v[i] = ${value}`),
      "#pragma omp taskwait",
      each("last[i] = DEVICE"),
    ];
    // Without probes, a write that changes nothing cannot be seen.
    const onHost = [each(`v[i] = ${isOnce ? 100 + index : value}`), each("if (last[i]) last[i] = HOST")];
    const sends = [`#pragma omp target update to(v[${from}:${count}])`, each("last[i] = HOST")];
    const fetches = [`#pragma omp target update from(v[${from}:${count}])`];
    return `${dice.pick(onDevice, onDevice, onHost, onHost, sends, fetches).join("\n")}\ntell();`;
  });
  return `#include <omp.h>
#include <stdio.h>
#include <string.h>
enum { NOBODY, HOST, DEVICE };
static ${type} storage[800], seen[800];
static char last[800];
static void tell(void) {
  int device = omp_get_default_device(), counts[3] = {0};
  omp_target_memcpy(seen, omp_get_mapped_ptr(storage + ${first}, device), ${length} * sizeof *seen, ${first} * sizeof *seen, 0,
                    omp_get_initial_device(), device);
  for (int i = ${first}; i < ${first + length}; i++) counts[(int)last[i]] += !last[i] || memcmp(seen + i, storage + i, sizeof *seen);
  printf("%d %d %d of ${length}\\n", counts[DEVICE], counts[HOST], counts[NOBODY]);
}
int main(void) {
${type} *v = storage;
memset(last, ${isSent ? "HOST" : "NOBODY"}, sizeof last);
#pragma omp target enter data map(${isSent ? "to" : "alloc"}: v[${first}:${length}])
${changes.join("\n")}
}
`;
}

for (let seed = 0; seed < PROGRAMS; seed++) {
  const screen = seed % 2 ? PHONE : {};

  test(`who ran each iteration, in program ${seed}`, () => {
    const dice = new Dice(seed);
    const program = loopsProgram(dice);
    const written = report([source(`loops${seed}.c`, program), dice.pick("-O2", "-O0", "--mode=generic")]);
    const told = written.stdout.trim().split("\n");
    assert.equal(told.length, 7, written.stderr);
    const compare = async (/** @type {import("./browser.js").Page} */ page) => {
      await show(page, "Warps");
      for (const [line, workers] of told.map((it) => it.split(": "))) {
        await page.getByLabel("Loop at").selectOption(`line ${line}`);
        const claimed = await page.locator(".iterations > div").evaluateAll((groups) =>
          groups.flatMap((group) => {
            const team = group.querySelector("strong")?.textContent?.replace("team ", "");
            return [...group.querySelectorAll(".cells span")].map((cell) => `${team}.${cell.textContent}`);
          }),
        );
        assert.equal(claimed.join(" "), workers, `at line ${line} of\n${program}`);
      }
    };
    return visit(written, compare, screen);
  });

  for (const isOnce of [false, true]) {
    test(`which side is stale, in program ${seed}${isOnce ? " with --once" : ""}`, () => {
      const program = copiesProgram(new Dice(2 * seed + Number(isOnce)), isOnce);
      const written = report([source(`copies${seed}.c`, program), ...(isOnce ? ["--once"] : [])]);
      const told = written.stdout.trim().split("\n");
      assert.equal(told.length, 24, written.stderr);
      const compare = async (/** @type {import("./browser.js").Page} */ page) => {
        await show(page, "Transfers");
        for (const [index, line] of told.entries()) {
          await stepTo(page, /^The host calls omp_target_memcpy/);
          const [host, device, unwritten, , all] = line.split(" ");
          const flaw = (/** @type {string} */ count, /** @type {string} */ word) =>
            count === "0" ? [] : [count === all ? word : `${count} of ${all} ${word}`];
          const sides = [flaw(host, "stale"), [...flaw(device, "stale"), ...flaw(unwritten, "unwritten")]];
          const expected = sides.flatMap((flaws) => (flaws.length ? flaws : "up to date"));
          assert.deepEqual(
            await texts(page, ".side .status"),
            expected,
            `after change ${index} of\n${program}`,
          );
        }
      };
      return visit(written, compare, screen);
    });
  }
}
