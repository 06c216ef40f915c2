// Tries the pages that tests/cli/browser.rs left in the working folder.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launch } from "./chromium.js";

let browser;

/** Opens NAME.html for `use`, then checks that it logged nothing, fetched nothing and ran no label. */
async function visit(name, use, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const url = pathToFileURL(`${name}.html`).href;
  const trouble = [];
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.stack));
  page.on("request", (request) => request.url() === url || trouble.push(request.url()));
  await page.goto(url);
  assert.deepEqual(trouble, []);
  await use(page);
  await frame(page);
  assert.deepEqual(trouble, []);
  assert.match(await page.title(), / · Granum$/);
  assert.deepEqual(
    [await page.locator("img").count(), await page.locator("script").count()],
    [0, 2],
  );
  await page.close();
}

const frame = (page) => page.evaluate(() => new Promise(requestAnimationFrame));
const report = (name) => JSON.parse(readFileSync(`${name}.json`, "utf8"));
const cells = (page, section) =>
  page.$$eval(`${section} tbody tr`, (rows) =>
    rows.map((row) => [...row.cells].map((cell) => cell.textContent)),
  );
const names = async (page, section) => (await cells(page, section)).map(([name]) => name);

async function shownTimes(page) {
  await frame(page);
  const { from, to } = await page.$eval("#timeline output", (output) => ({ ...output.dataset }));
  return { from: Number(from), to: Number(to), width: to - from };
}

async function picture(page) {
  await frame(page);
  return page.$eval("canvas", (canvas) => canvas.toDataURL());
}

/** Moves the mouse to a fraction of the way along a row of the timeline's first track. */
async function point(page, fraction, row) {
  const { x, y, width } = await page.locator("canvas").boundingBox();
  const at = [x + 132 + fraction * (width - 132), y + 41 + 20 * row];
  await page.mouse.move(...at);
  return at;
}

describe("the pages", () => {
  before(async () => {
    browser = await launch();
  });
  after(() => browser.close());

  test("show the numbers that report prints", () =>
    visit("out", async (page) => {
      const rows = await cells(page, "#kernels");
      const expected = report("out").kernels.map((row) => [row.label, String(row.calls)]);
      assert.deepEqual(
        rows.map(([name, , calls]) => [name, calls]),
        expected,
      );
      const lines = readFileSync("out.txt", "utf8").split("\n");
      for (const label of ["step", "norm", "queued"]) {
        const printed = lines.find((line) => line.startsWith(`${label} `)).split(/ {2,}/);
        const [, , calls, total, share, mean] = rows.find(([name]) => name === label);
        assert.deepEqual([calls, total, share, mean], printed.slice(3, 7));
      }
      assert.ok(lines[1].includes(`${await page.textContent(".stat strong")} wall`));
      assert.match(await page.textContent("#memory"), /\(unlabelled\)set-up13\.00 MB/);
      assert.match(await page.textContent("#tuning"), /1\.50×.*tile=32.*tile=8/);
      assert.equal(await page.locator("#tuning circle").count(), 4);
    }));

  test("search, sort and fold", () =>
    visit("out", async (page) => {
      await page.keyboard.press("/");
      await page.keyboard.type("REDUCE no");
      assert.deepEqual(await names(page, "#kernels"), ["norm"]);
      await page.fill("input", "");
      await page.click("#kernels [title='Sort by Total']");
      await page.click("#kernels [title='Sort by Total']");
      const longestFirst = report("out").kernels.map((row) => row.label);
      assert.deepEqual(await names(page, "#kernels"), longestFirst.reverse());
      const unfolded = (await names(page, "#regions")).length;
      await page.click("#regions [data-label=solve] button");
      assert.equal((await names(page, "#regions")).length, unfolded - 3);
    }));

  test("zoom and pan by keys, wheel and drag", () =>
    visit("out", async (page) => {
      const whole = await shownTimes(page);
      const before = await picture(page);
      await page.focus(".tracks");
      await page.keyboard.press("w");
      const zoomed = await shownTimes(page);
      assert.ok(Math.abs(whole.width / zoomed.width - 1.5) < 1e-9);
      assert.notEqual(await picture(page), before);
      await page.keyboard.press("d");
      assert.ok((await shownTimes(page)).from > zoomed.from);
      await page.keyboard.press("0");
      assert.deepEqual(await shownTimes(page), whole);

      const [x, y] = await point(page, 0.25, 0);
      await page.mouse.wheel(0, -400);
      await page.waitForFunction(() => Number(document.querySelector("output").dataset.from) > 0);
      const wheeled = await shownTimes(page);
      const underMouse = wheeled.from + wheeled.width / 4;
      assert.ok(Math.abs(underMouse / whole.width - 0.25) < 0.01, "the time under the mouse stays");
      await page.mouse.down();
      await page.mouse.move(x - 100, y);
      await page.mouse.up();
      assert.ok((await shownTimes(page)).from > wheeled.from);
      assert.equal(await page.locator(".selected").count(), 0);
    }));

  test("a selection in one place shows in every other", () =>
    visit("out", async (page) => {
      const places = () =>
        page.$$eval(".selected", (all) =>
          all.map((one) => `${one.closest("section").id} ${one.dataset.label}`),
        );
      const everywhere = ["summary step", "kernels step", "regions step", "tuning step"];
      const plain = await picture(page);
      await page.click("#kernels tr[data-label=step]");
      assert.deepEqual(await places(), everywhere);
      assert.notEqual(await picture(page), plain);

      await page.focus(".tracks");
      await page.keyboard.press("f");
      const first = await shownTimes(page);
      for (const key of "nnpf") await page.keyboard.press(key);
      const second = await shownTimes(page);
      assert.ok(
        second.from + second.width / 2 > first.from + first.width / 2 + 2e6,
        "one call later",
      );
      await page.keyboard.press("Escape");
      assert.deepEqual(await places(), []);
      await page.locator("canvas").scrollIntoViewIfNeeded();
      const at = await point(page, 0.5, 1);
      assert.match(await page.textContent(".tooltip"), /^step.*64 × 32/);
      await page.mouse.click(...at);
      assert.deepEqual(await places(), everywhere);
      await page.click("#regions tr[data-label=norm]");
      assert.equal(await page.textContent(".panel h3"), "norm");
    }));

  test("ranks, findings and warnings show, and an empty section names its tool", () =>
    visit("job", async (page) => {
      const { findings, warnings } = report("job");
      assert.deepEqual(
        await page.locator("#findings h3").allTextContents(),
        findings.map(({ title }) => title),
      );
      assert.ok((await page.textContent("#warnings")).includes(warnings[0]));
      assert.match(
        await page.textContent("#ranks"),
        /min 30\.0 ms, mean 60\.0 ms, max 90\.0 ms on rank 1/,
      );
      for (const [section, tool] of Object.entries({
        timeline: "trace",
        memory: "memory",
        tuning: "tune",
      })) {
        assert.equal(await page.textContent(`#${section} code`), tool);
      }
    }));

  test("another program's names and arguments stay text in the tooltip", () =>
    visit("foreign", async (page) => {
      await point(page, 0.5, 0);
      assert.match(await page.textContent(".tooltip"), /^<\/script><img.*100 µs.*<!--<script>/);
    }));

  test("a picked slice shows all its arguments, and those of its end, in full", () =>
    visit("foreign", async (page) => {
      await page.mouse.click(...(await point(page, 0.5, 1)));
      await frame(page);
      const texts = await page.locator(".slice .arguments dd").allTextContents();
      const long = Array(20).fill(`${"long ".repeat(60)}end`);
      assert.deepEqual(texts, [...long, "1234567890123456789", '""', "0"]);
    }));

  test("a region shows its device time, and a skipped check says what it needs", () =>
    visit("out", async (page) => {
      const solve = (await cells(page, "#regions")).find(([name]) => name.endsWith("solve"));
      assert.equal(solve[3], "100 µs");
      assert.match(await page.textContent("#findings"), /uneven workers.*GRANUM_WORKERS/);
      assert.doesNotMatch(await page.textContent("#findings"), /Nothing stands out/);
    }));

  test("a comparison shows its verdict", () =>
    visit("diff", async (page) => {
      const [[, ...figures]] = await cells(page, "#kernels");
      assert.deepEqual(figures, [
        "slower",
        "+200.0 %",
        "+0.0 %",
        "30.0 ms",
        "90.0 ms",
        "30 → 90",
        "",
      ]);
    }));

  for (const name of ["out", "job", "foreign", "empty", "diff"]) {
    test(`${name} fits a phone, in dark and light`, () =>
      visit(
        name,
        async (page) => {
          assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
          const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
          assert.equal(await paper(), "rgb(14, 17, 22)");
          await page.click(".bar button");
          assert.equal(await paper(), "rgb(244, 245, 248)");
        },
        { viewport: { width: 380, height: 700 }, colorScheme: "dark" },
      ));
  }
});
