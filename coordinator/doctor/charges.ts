import { sumOf } from "../../shared/base/collections.ts";
import { roundMs } from "../../shared/base/runtime/clock.ts";
import { Aggregator } from "../../shared/compute/aggregates/aggregator.ts";
import { callsKeptBy } from "../../shared/compute/plan/aggregation-spec.ts";
import type { ChargeRow } from "../../shared/wire/protocol/doctor.ts";
import { bytesOfChunk, type Catalog, liveRowsOf, type ViewDefinition } from "../catalog/index.ts";
import { type Aggregation, anchorOf, compileView, isAggregation } from "../sql/index.ts";
import type { Account } from "./events.ts";
import { type Facts, timeOf } from "./facts.ts";

/** What each client, view and array has cost, and what it takes on the disks. The costliest first. */
export function chargesOf({ events, catalog, settings, dateMs }: Facts): ChargeRow[] {
  const { accounts = [], sinceDateMs = dateMs } = events.latest("charges") ?? {};
  const clients = accounts.filter(({ kind }) => kind === "client");
  const storedBy = (array: number | undefined): number => {
    const { chunks, history = [] } = catalog.arrays.get(array ?? -1) ?? {};
    const kept = sumOf(history, ({ runs }) => sumOf(runs, ({ bytes }) => bytes));
    return settings["cluster.replicas"] * (kept + sumOf(chunks?.values() ?? [], bytesOfChunk));
  };
  const ofArray = (id: number): number => storedBy(id) + storedBy(catalog.arrays.get(id)?.directory);
  const ofView = (view: ViewDefinition): number =>
    sumOf(compileView(view, catalog).stages, (stage) =>
      isAggregation(stage) ? statesBytesOf(stage, catalog) : storedBy(stage.id),
    );
  // An array is shared among its clients by the rows that each has sent it.
  const allRowsOf = (array: string): number => sumOf(clients, ({ rows }) => rows[array] ?? 0) || 1;
  const ofClient = ({ rows }: Account): number =>
    sumOf(Object.entries(rows), ([id, own]) => (ofArray(Number(id)) * own) / allRowsOf(id));

  const rowOf = (kind: Account["kind"], name: string, storedBytes: number): ChargeRow => {
    const account = accounts.find((each) => each.kind === kind && each.name === name);
    const { requests = 0, cpuMs = 0, networkBytes = 0 } = account ?? {};
    return {
      ...{ kind, name, since: timeOf(sinceDateMs), requests },
      ...{ cpuMs: roundMs(cpuMs), networkBytes: Math.round(networkBytes), storedBytes: Math.round(storedBytes) },
    };
  };
  return [
    clients.map((client) => rowOf("client", client.name, ofClient(client))),
    catalog.namedViews.map((view) => rowOf("view", view.name, ofView(view))),
    [...catalog.arrays.values()].flatMap(({ id, name }) =>
      name === undefined ? [] : rowOf("array", name, ofArray(id)),
    ),
  ].flatMap((rows) => rows.sort((a, b) => b.cpuMs - a.cpuMs));
}

/**
 * The coordinator does not count a grouped aggregation's groups, so only states that follow an array's rows are known.
 */
function statesBytesOf(aggregation: Aggregation, catalog: Catalog): number {
  const rows = sumOf(catalog.arrays.get(anchorOf(aggregation) ?? -1)?.chunks.values() ?? [], liveRowsOf);
  return rows * 8 * new Aggregator(callsKeptBy(aggregation.spec)).width;
}
