/** Two experiments that each vary one thing about the batches. */

import { note } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { SEQUENCES } from "../../datasets/sequences.ts";
import { sumOf } from "../../shared/base/collections.ts";
import { type Line, printFindings } from "../harness/report.ts";
import { meanOf, RIVALS, race } from "./race.ts";
import { generated, PTF } from "./workloads.ts";

const SWEEP_ROWS = 200_000;
const ARRIVING_ROWS = 80_000;

export async function batchCount(session: Session): Promise<void> {
  const rows: Line[] = [];
  for (const count of [1, 2, 5, 10, 20, 40]) {
    note(`running ${count} batches`);
    const family = { ...PTF, rows: SWEEP_ROWS, batchRows: ARRIVING_ROWS / count };
    const runs = await race(session, generated("PTF", family, SEQUENCES.correlated), RIVALS, count);
    rows.push([count, ...[...runs.values()].map(({ samples }) => sumOf(samples, ({ wallMs }) => wallMs))]);
  }
  printFindings({ title: `${ARRIVING_ROWS} correlated rows of PTF: ms in all`, columns: ["batches", ...RIVALS], rows });
}

export async function updateSpread(session: Session): Promise<void> {
  const rows: Line[] = [];
  for (const percent of [1, 3, 10, 30, 100]) {
    note(`running batches over ${percent}% of the sky`);
    const workload = generated("PTF", { ...PTF, rows: SWEEP_ROWS }, () => [0.5 - percent / 200, 0.5 + percent / 200]);
    const runs = await race(session, workload, RIVALS, 13);
    rows.push([percent, ...[...runs.values()].map((run) => meanOf(run, "wallMs"))]);
  }
  printFindings({ title: "The mean batch of PTF, in ms", columns: ["% of the sky", ...RIVALS], rows });
}
