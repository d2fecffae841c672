/** How soon the dashboard has redrawn its map of WIDE after a key, while batches stream in. */

import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import type { Page } from "playwright-core";
import { wholeNumber } from "../../cli/options.ts";
import type { Session } from "../../client/session.ts";
import { upTo } from "../../shared/base/collections.ts";
import { CHROMIUM, launchBrowser } from "../harness/browser.ts";
import { inScratchFolder, onCluster } from "../harness/cluster.ts";
import { expectAtMost, type Line, MACHINE, printFindings, skip } from "../harness/report.ts";
import { median, quantile } from "../harness/statistics.ts";
import { runCommand } from "./command-line.ts";
import { writeWide } from "./file.ts";

const MOST_MS = 300;
const MOVES = 20;
const BATCH = { rows: 1000, everyMs: 250 };
/** By what they put in the address. */
const PICTURES = {
  "all rows, counted": "",
  "all rows, by a mean": "&colour=mean+of+mag",
  "zoomed in 4 times, counted": "&at=160,10&zoom=28",
};

/** Runs in the page. Resolves with the time from the next key until the frame that has the new cells is painted. */
const UNTIL_REDRAWN = `window.redrawn = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
  const card = document.querySelector(".density");
  const done = () => setTimeout(() => resolve(performance.now() - timeStamp));
  new MutationObserver(() => card.ariaBusy === "false" && requestAnimationFrame(done)).observe(card, { attributes: true });
}, { once: true })); undefined`;

export default new Command()
  .option("--rows <count>", "rows", wholeNumber(10), 4_000_000)
  .action(({ rows }: { rows: number }) =>
    inScratchFolder(async (folder) => {
      if (!CHROMIUM) skip("there is no chromium on PATH");
      const file = await writeWide(folder, "parquet", rows);
      const lines = await onCluster(async (session, cluster) => {
        await runCommand(cluster, ["load", "D", file, "--create", "--dims", "ra,dec", "--key", "id"]);
        const done = new AbortController();
        const [found] = await Promise.all([
          look(cluster.url).finally(() => done.abort()),
          stream(session, done.signal),
        ]);
        return found;
      });
      printFindings({ title: `In ms, of ${MOVES} moves; ${MACHINE}`, columns: ["", "median", "9 in 10"], rows: lines });
    }),
  );

async function stream(session: Session, done: AbortSignal): Promise<void> {
  for (let first = 0; !done.aborted; first += BATCH.rows) {
    const lines = upTo(BATCH.rows).map((i) => [first + i, 150 + 20 * Math.random(), 20 * Math.random(), 17]);
    const body = { type: "text/csv", parts: [`id,ra,dec,mag\n${lines.join("\n")}\n`] };
    await Promise.all([session.http.json({ path: "/v1/arrays/D/batches", body }), sleep(BATCH.everyMs)]);
  }
}

async function look(url: string): Promise<Line[]> {
  const browser = await launchBrowser();
  const lines: Line[] = [];
  try {
    for (const [name, picture] of Object.entries(PICTURES)) {
      const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
      await page.goto(`${url}/#show=D${picture}`);
      const times = await timesOfMoves(page);
      expectAtMost(median(times), MOST_MS, `a redraw of ${name}, in ms`);
      lines.push([name, median(times), quantile(times, 0.9)]);
      await page.close();
    }
  } finally {
    await browser.close();
  }
  return lines;
}

async function timesOfMoves(page: Page): Promise<number[]> {
  await page.getByText("rows mapped").waitFor();
  const times: number[] = [];
  for (const move of upTo(MOVES)) {
    await sleep(500);
    await page.evaluate(UNTIL_REDRAWN);
    await page.getByLabel("Density map").press(move % 2 ? "ArrowLeft" : "ArrowRight");
    times.push(Number(await page.evaluate("redrawn")));
  }
  return times;
}
