// Prints how long a page takes to open, and to draw a frame as it zooms and pans: for `bench viewer`.

import { pathToFileURL } from "node:url";
import { launch } from "./chromium.js";

/** In the page: the time of each frame that a key causes, with its pixels drawn. */
async function timeFrames(keys) {
  const canvas = document.querySelector("canvas");
  const nextFrame = (read) => new Promise((done) => requestAnimationFrame(() => done(read())));
  const times = [];
  for (const key of keys) {
    const start = nextFrame(() => performance.now());
    canvas.parentElement.dispatchEvent(new KeyboardEvent("keydown", { key }));
    const end = nextFrame(() => {
      canvas.getContext("2d").getImageData(0, 0, 1, 1);
      return performance.now();
    });
    times.push((await end) - (await start));
  }
  return times;
}

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
const start = performance.now();
await page.goto(pathToFileURL(process.argv[2]).href);
await page.waitForSelector("#timeline output[data-to]");
const openSeconds = (performance.now() - start) / 1000;

const tour = [..."0", ..."wd".repeat(30), ..."s".repeat(30)];
const frames = await page.evaluate(timeFrames, tour);
await page.click("#kernels tbody tr");
frames.push(...(await page.evaluate(timeFrames, tour)));
frames.sort((a, b) => a - b);
await browser.close();

const figures = {
  open_s: openSeconds,
  frame_ms: frames[frames.length >> 1],
  worst_frame_ms: frames.at(-1),
};
console.log(JSON.stringify(Object.entries(figures)));
