import { Gauge, type Registry } from "prom-client";
import type { Status } from "../../../shared/wire/protocol/api.ts";

/** Users name arrays and views, and may have any number. Only so many of each, the largest, get series. */
const MOST_NAMES = 500;

type Reading<Subject> = readonly [name: string, help: string, value: (subject: Subject) => number];

/** Registers the gauges of the cluster's state. The function returned sets them from a status. */
export function stateMetrics(registry: Registry): (status: Status) => void {
  function gauges<Subject>(
    labelNames: string[],
    subjectsIn: (status: Status) => (readonly [Subject, ...labels: string[]])[],
    readings: readonly Reading<Subject>[],
  ): ((status: Status) => void)[] {
    return readings.map(([name, help, value]) => {
      const gauge = new Gauge({ name: `arrayview_${name}`, help, labelNames, registers: [registry] });
      return (status) => {
        // What was dropped or retired must not linger.
        gauge.reset();
        for (const [subject, ...labels] of subjectsIn(status)) gauge.labels(...labels).set(value(subject));
      };
    });
  }

  const setters = [
    ...gauges<Status>([], (status) => [[status]], [
      ["version", "The cluster's latest version.", ({ version }) => version],
      ["replicas", "Nodes that should hold each run.", ({ replicas }) => replicas],
      ["runs_to_copy", "Runs that are on fewer nodes than they should be.", ({ runsToCopy }) => runsToCopy],
      ["view_chunks_to_recompute", "View chunks that were lost with a node.", (all) => all.viewChunksToRecompute],
      ["arrays", "Arrays that there are.", ({ arrays }) => arrays.length],
      ["views", "Views that there are.", ({ views }) => views.length],
    ]),
    ...gauges(["node"], ({ nodes }) => nodes.map((node) => [node, node.id]), [
      ["node_up", "1 if a node is up, and 0 if it is down.", ({ state }) => Number(state === "up")],
      ["node_chunks", "Array chunks whose home a node is.", ({ chunks }) => chunks],
      ["node_rows", "Rows in those chunks.", ({ rows }) => rows],
      ["node_stored_bytes", "Bytes of the chunks whose home a node is.", ({ bytes }) => bytes],
      ["node_mirrored_bytes", "Bytes of the chunks that a node mirrors.", ({ mirroredBytes }) => mirroredBytes],
      ["node_damaged_runs", "Runs that a node should hold and cannot read.", ({ damagedRuns }) => damagedRuns],
    ]),
    ...gauges(["array"], ({ arrays }) => largest(arrays, ({ bytes }) => bytes), [
      ["array_rows", "Rows of an array.", ({ rows }) => rows],
      ["array_chunks", "Chunks of an array.", ({ chunks }) => chunks],
      ["array_stored_bytes", "Bytes of one copy of an array, with its key directory.", ({ bytes }) => bytes],
    ]),
    ...gauges(["view"], ({ views }) => largest(views, ({ chunks }) => chunks), [
      ["view_chunks", "Chunks of a view.", ({ chunks }) => chunks],
    ]),
  ];
  return (status) => {
    for (const set of setters) set(status);
  };
}

function largest<T extends { readonly name: string }>(all: readonly T[], sizeOf: (each: T) => number): [T, string][] {
  const ranked = all.toSorted((a, b) => sizeOf(b) - sizeOf(a));
  return ranked.slice(0, MOST_NAMES).map((each) => [each, each.name]);
}
