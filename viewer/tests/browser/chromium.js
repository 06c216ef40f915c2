// Starts the system's Chromium: the one in CHROMIUM, or else `chromium` on the PATH.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("install chromium, or set CHROMIUM to a browser's path");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
