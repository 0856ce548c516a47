// Writes reports with the command that FERRY names, and opens them in the system's Chromium.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const FERRY = process.env.FERRY ?? fileURLToPath(new URL("../../target/debug/ferry", import.meta.url));
const PROGRAMS = fileURLToPath(new URL("programs", import.meta.url));
const BROWSERS = ["chromium", "chromium-browser", "google-chrome"];

/** @typedef {import("playwright-core").Page} Page */

const folder = mkdtempSync(join(tmpdir(), "ferry-page-"));
let written = 0;
/** @type {Promise<import("playwright-core").Browser> | undefined} */
let browser;

function launch() {
  const directories = (process.env.PATH ?? "").split(delimiter);
  const executablePath = BROWSERS.flatMap((name) => directories.map((it) => join(it, name))).find(existsSync);
  assert(executablePath, "there is no chromium on the PATH; run scripts/setup test");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export async function cleanUp() {
  await (await browser)?.close();
  rmSync(folder, { recursive: true });
}

/** A file that a test makes up. */
export function source(/** @type {string} */ name, /** @type {string | Buffer} */ text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

/** Runs `ferry report` in the folder of the test programs. */
export function report(/** @type {string[]} */ words, input = "") {
  const path = join(folder, `${written++}.html`);
  const options = { cwd: PROGRAMS, input, maxBuffer: 1 << 26 };
  const { status, stdout, stderr } = spawnSync(FERRY, ["report", "-o", path, ...words], options);
  assert.equal(status, 0, String(stderr));
  return { path, bytes: statSync(path).size, stdout: String(stdout), stderr: String(stderr) };
}

/**
 * Fails if the page throws, complains or asks for anything while `use` runs.
 * @param {{path: string}} written
 * @param {(page: Page) => Promise<void>} use
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function visit({ path }, use, options = {}) {
  const page = await (
    await (browser ??= launch())
  ).newPage({ viewport: { width: 1366, height: 768 }, offline: true, ...options });
  const address = pathToFileURL(path).href;
  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("dialog", (dialog) => problems.push(dialog.message()));
  page.on(
    "request",
    (request) =>
      request.url() === address || request.url().startsWith("data:") || problems.push(request.url()),
  );
  // Only there so that a hang cannot stop the suite.
  page.setDefaultTimeout(120_000);
  try {
    await page.goto(address);
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(problems, []);
  }
}

export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };

/** Visits on a desktop, and then on a phone. */
export async function visitBoth(
  /** @type {{path: string}} */ written,
  /** @type {(page: Page) => Promise<void>} */ use,
) {
  await visit(written, use);
  await visit(written, use, PHONE);
}

export async function show(/** @type {Page} */ page, /** @type {string} */ title) {
  await page.getByRole("tab", { name: title }).click();
}

/** The text of each match, with its white space reduced. */
export async function texts(/** @type {Page} */ page, /** @type {string} */ selector) {
  return (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
}

export async function text(/** @type {Page} */ page, /** @type {string} */ selector) {
  return (await texts(page, selector)).join(" | ");
}

/** Each side of a mapping, as its standing and then its values. */
export async function sides(/** @type {Page} */ page, /** @type {string} */ name) {
  const side = async (/** @type {string} */ side) =>
    (await texts(page, `${mapping(name)} .${side} :is(.status, .value)`)).join(" ");
  return [await side("host"), await side("device"), await text(page, `${mapping(name)} .references`)];
}

/** A selector for a mapping's card. */
export function mapping(/** @type {string} */ name) {
  return `.mapping:has(h4 > code:text-is("${name}"))`;
}

/** Goes on to the next step whose heading matches. */
export async function stepTo(/** @type {Page} */ page, /** @type {RegExp} */ heading) {
  const isFound = await page.evaluate((source) => {
    const next = /** @type {HTMLElement} */ (document.querySelector(".toolbar .primary"));
    while (next.getAttribute("aria-disabled") === "false") {
      next.click();
      if (new RegExp(source).test(document.querySelector(".step-title")?.textContent ?? "")) return true;
    }
    return false;
  }, heading.source);
  assert(isFound, `no later step matches ${heading}`);
}

/** Selects a name in the source, where it first stands. */
export async function select(/** @type {Page} */ page, /** @type {string} */ name) {
  await page.locator(`#source .use:text-is("${name}")`).first().click();
}
