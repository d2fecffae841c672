/** The paper's other three experiments, each of which varies one thing. */

import { note } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { SEQUENCES } from "../../datasets/sequences.ts";
import { sumOf } from "../../shared/base/collections.ts";
import type { Figure, Panel } from "../harness/figures.ts";
import { printFindings } from "../harness/report.ts";
import { GEO_SUITE, raceQueries } from "../workloads/query-race.ts";
import { namesOf } from "../workloads/workload.ts";
import { FOUR, meanOf, type Race, type Run, race } from "./race.ts";
import { generated, PTF } from "./workloads.ts";

const QUERY_ROWS = 400_000;
const SWEEP_ROWS = 200_000;
const ARRIVING_ROWS = 80_000;

export async function queryIntegration(session: Session): Promise<Figure> {
  const races = await raceQueries(session, GEO_SUITE, QUERY_ROWS, 3);
  const series = [
    { name: "the plain join", values: races.map(({ ms }) => ms.never) },
    { name: "from the view", values: races.map(({ ms }) => ms.always) },
    { name: "auto", values: races.map(({ ms }) => ms.auto) },
  ];
  const labels = races.map(({ asked, kept }) => `${asked} from ${kept}`);
  return printed({ title: "Queries on GEO", kind: "bars", panels: [{ title: "wall time, ms", labels, series }] });
}

export async function batchCount(session: Session): Promise<Figure> {
  const races = new Map<string, Race>();
  for (const count of [1, 2, 5, 10, 20, 40]) {
    note(`running ${count} batches`);
    const family = { ...PTF, rows: SWEEP_ROWS, batchRows: ARRIVING_ROWS / count };
    races.set(`${count}`, await race(session, generated("PTF", family, SEQUENCES.correlated), FOUR, count));
  }
  const panels = [
    panelOf("sum of the makespans, ms", races, ({ samples }) => sumOf(samples, ({ measuredLoadMs }) => measuredLoadMs)),
    panelOf("wall time on two cores, ms", races, ({ samples }) => sumOf(samples, ({ wallMs }) => wallMs)),
  ];
  return printed({
    title: "80,000 correlated rows of PTF, by the number of batches that they come in",
    kind: "lines",
    panels,
  });
}

export async function updateSpread(session: Session): Promise<Figure> {
  const races = new Map<string, Race>();
  for (const percent of [1, 3, 10, 30, 100]) {
    note(`running batches over ${percent}% of the sky`);
    const workload = generated("PTF", { ...PTF, rows: SWEEP_ROWS }, () => [0.5 - percent / 200, 0.5 + percent / 200]);
    races.set(`${percent}%`, await race(session, workload, FOUR, 13));
  }
  const panels = [
    panelOf("makespan, ms", races, (run) => meanOf(run, "measuredLoadMs")),
    panelOf("wall time on two cores, ms", races, (run) => meanOf(run, "wallMs")),
  ];
  return printed({ title: "The mean batch of PTF, by the share of the sky that it lands on", kind: "lines", panels });
}

function panelOf(title: string, races: ReadonlyMap<string, Race>, figure: (run: Run) => number): Panel {
  const series = FOUR.map((name) => ({
    name,
    values: [...races.values()].flatMap((own) => own.get(name) ?? []).map(figure),
  }));
  return { title, labels: [...races.keys()], series };
}

function printed(figure: Figure): Figure {
  for (const { title, labels, series } of figure.panels) {
    const rows = labels.map((label, i) => [label, ...series.map(({ values }) => values[i])]);
    printFindings({ title: `${figure.title}: ${title}`, columns: ["", ...namesOf(series)], rows });
  }
  return figure;
}
