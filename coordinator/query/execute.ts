import { Aggregation } from "../../shared/aggregates/aggregation.ts";
import { Groups } from "../../shared/aggregates/groups.ts";
import { frameOf, materialize } from "../../shared/columns/frame.ts";
import { decodeTable } from "../../shared/columns/from-arrow.ts";
import { sortedRows } from "../../shared/columns/order.ts";
import { concatTables, sliceRows, type Table, takeRows } from "../../shared/columns/table.ts";
import { fail, must } from "../../shared/errors.ts";
import { checkLimit } from "../../shared/limits.ts";
import { applySteps, type Step } from "../../shared/plan/steps.ts";
import { leadingSide } from "../../shared/plan/view-spec.ts";
import type { ScanReply, ScanRequest } from "../../shared/protocol/messages.ts";
import { settingsOf } from "../catalog/settings.ts";
import type { Reader } from "../database.ts";
import { asJoinAggregate } from "../sql/join-aggregate.ts";
import { type Plan, type PlanOf, peelSteps } from "../sql/plan.ts";
import { computeView, temporaryView } from "../views/compute.ts";
import { arrayItinerary, type Itinerary, scan, viewItinerary } from "./scan.ts";

/** The coordinator hands results on in tables of at most this many rows. */
const ROWS_PER_TABLE = 65_536;

/**
 * Runs plans at one version. As much as can run on the nodes does: filters, projections, partial aggregates and the
 * first rows of an order. The coordinator combines what they send.
 */
export class Execution {
  rowsScanned = 0;
  readonly views = new Set<string>();

  constructor(private readonly reader: Reader) {}

  /** Takes all that it needs of the catalog before it returns, and does the work only as the result is read. */
  rows(plan: Plan): AsyncIterable<Table> {
    const scanning = this.onNodes(plan, { kind: "rows", width: plan.fields.length, order: [], limit: Infinity });
    if (scanning) return tablesOf(scanning);
    switch (plan.kind) {
      case "table":
        return inParts(async () => plan.table);
      case "step":
        return stepped(this.rows(plan.input), plan.step, plan.fields.length);
      case "aggregate":
        return this.aggregate(plan);
      case "sort":
        return this.sort(plan);
      default:
        return fail("internal", `a ${plan.kind} cannot be read`);
    }
  }

  /** Undefined unless `plan` is some steps over rows that lie on the nodes. */
  private onNodes(plan: Plan, end: ScanRequest["end"]): AsyncIterable<ScanReply> | undefined {
    const { base, steps } = peelSteps(plan);
    const itinerary = this.itineraryOf(base, steps);
    return itinerary && this.scan(itinerary, steps, end);
  }

  private itineraryOf(base: Plan, steps: readonly Step[]): (() => Promise<Itinerary> | Itinerary) | undefined {
    const { context, job, stamp } = this.reader;
    if (base.kind === "array") {
      const itinerary = arrayItinerary(base.array.chunks.values(), steps);
      return () => itinerary;
    }
    if (base.kind === "view") {
      const { view, spec } = base;
      context.lostViews.checkWhole(view);
      this.views.add(view.name);
      const anchors = context.catalog.array(view.arrays[leadingSide(spec)]).chunks;
      const itinerary = viewItinerary(
        { spec, stamp, chunks: view.chunks.values(), anchorOf: (id) => must(anchors.get(id), "a view's anchor") },
        steps,
      );
      return () => itinerary;
    }
    const join = asJoinAggregate(base);
    if (!join) return undefined;
    const view = temporaryView(join, job.nextId());
    return async () => {
      await computeView(view, { context, job, settings: settingsOf(context.catalog) });
      const anchors = view.inputs[leadingSide(view.spec)];
      for (const chunks of new Set(view.inputs)) this.rowsScanned += chunks.rows;
      return viewItinerary(
        { spec: view.spec, stamp, chunks: view.chunks.all(), anchorOf: (id) => anchors.get(id) },
        steps,
      );
    };
  }

  private async *scan(
    itinerary: () => Promise<Itinerary> | Itinerary,
    steps: readonly Step[],
    end: ScanRequest["end"],
  ): AsyncGenerator<ScanReply> {
    for await (const reply of scan(this.reader.job, await itinerary(), steps, end)) {
      this.rowsScanned += reply.scanned;
      yield reply;
    }
  }

  private aggregate({ input, keys, aggregates, fields }: PlanOf<"aggregate">): AsyncIterable<Table> {
    const partials = this.onNodes(input, { kind: "groups", keys, aggregates });
    const tables = partials ? [] : this.rows(input);
    return inParts(async () => {
      const groups = new Groups(new Aggregation(aggregates));
      // With no GROUP BY there is one group even when there are no rows.
      if (keys.length === 0) groups.intern({ columns: [], length: 1 });
      for await (const { rows, states } of partials ?? []) if (rows && states) groups.merge(decodeTable(rows), states);
      for await (const table of tables) groups.addRows(frameOf(table), keys);
      return groups.size > 0 ? materialize(groups.frame(), fields.length) : undefined;
    });
  }

  private sort({ input, order, offset, limit, fields }: PlanOf<"sort">): AsyncIterable<Table> {
    const end = offset + limit;
    const firsts = this.onNodes(input, { kind: "rows", width: fields.length, order, limit: end });
    const tables = firsts ? tablesOf(firsts) : this.rows(input);
    if (order.length === 0) return between(tables, offset, end);
    return inParts(async () => {
      let parts: Table[] = [];
      let held = 0;
      const sorted = (): Table => {
        const all = concatTables(parts);
        return takeRows(all, sortedRows(all, order, end));
      };
      for await (const table of tables) {
        parts.push(table);
        held += table.length;
        if (held > 2 * end) [parts, held] = [[sorted()], end];
        checkLimit(
          Math.min(held, end),
          "sortedRows",
          "the number of rows that ORDER BY returns",
          "; add a LIMIT or a WHERE",
        );
      }
      return parts.length > 0 ? sliceRows(sorted(), offset, end) : undefined;
    });
  }
}

async function* tablesOf(replies: AsyncIterable<ScanReply>): AsyncGenerator<Table> {
  for await (const { rows } of replies) if (rows) yield decodeTable(rows);
}

async function* inParts(compute: () => Promise<Table | undefined>): AsyncGenerator<Table> {
  const table = await compute();
  for (let from = 0; table && from < table.length; from += ROWS_PER_TABLE)
    yield sliceRows(table, from, from + ROWS_PER_TABLE);
}

async function* stepped(tables: AsyncIterable<Table>, step: Step, width: number): AsyncGenerator<Table> {
  for await (const table of tables) {
    const frame = applySteps([step], frameOf(table));
    if (frame.length > 0) yield materialize(frame, width);
  }
}

async function* between(tables: AsyncIterable<Table>, start: number, end: number): AsyncGenerator<Table> {
  let seen = 0;
  for await (const table of tables) {
    const part = sliceRows(table, Math.max(0, start - seen), end - seen);
    if (part.length > 0) yield part;
    seen += table.length;
    if (seen >= end) return;
  }
}
