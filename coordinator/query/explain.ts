import { roundMs } from "../../shared/base/runtime/clock.ts";
import type { JoinSpec } from "../../shared/compute/plan/join-spec.ts";
import { probesOf } from "../../shared/compute/plan/match.ts";
import type { Step } from "../../shared/compute/plan/steps.ts";
import type { Factor } from "../../shared/compute/shapes/neighbourhood.ts";
import { accessesFor, chunksWhere, conditionOn, endOf, storedScanOf } from "../execution/index.ts";
import { type CompiledView, type Feed, feedsOf, type Plan, type Source, type Stage } from "../sql/index.ts";
import type { Access, StoredScan, Transaction } from "../storage/index.ts";
import type { Execution } from "./execute.ts";
import type { Choice, Way } from "./from-views/choose.ts";

/** How a query would run, in lines. With `analyze` it is run too, and each stage says what it took. */
export async function explainQuery(plan: Plan, execution: Execution, analyze: boolean): Promise<string[]> {
  const { lowering, chooser, transaction } = execution;
  const { clock } = transaction.context;
  const { profile } = transaction;
  const feeds = await execution.feedsOf(plan);
  const stages = [...lowering.reused, ...lowering.stages];
  await chooser.estimate(lowering, feeds);
  const accesses = new Map(await accessesOf(transaction, [...lowering.stages.flatMap(feedsOf), ...feeds]));
  const startMs = clock.now();
  let rows = 0;
  if (analyze) for await (const table of execution.read(feeds, plan.fields.length)) rows += table.length;

  const outline = new Outline(stages, transaction, chooser.pairChoices, accesses);
  const lines = stages.flatMap((stage) => {
    const spent = profile.stages.get(stage.id);
    const notes = [
      ...linesOfChoice(chooser.aggregationChoices.get(stage)),
      ...(lowering.reused.has(stage) ? [`kept by ${stage.owner}, and read as it is`] : []),
      ...(spent ? [`took ${spent.ms} ms, and scanned ${spent.rowsScanned} rows`] : []),
    ];
    return [...outline.ofStage(stage), ...indented(notes)];
  });
  const total = `returned ${rows} rows in ${roundMs(clock.now() - startMs)} ms, and scanned ${profile.rowsScanned}`;
  return [...lines, "result", ...indented([...outline.ofFeeds(feeds), ...(analyze ? [total] : [])])];
}

/** How a view would be kept. */
export function explainView({ stages, output }: CompiledView, transaction: Transaction): string[] {
  const outline = new Outline(stages, transaction);
  return [...stages.flatMap((stage) => outline.ofStage(stage)), "result", ...indented(outline.ofFeeds([output]))];
}

/** The way in which each feed would read what the catalog holds. */
async function accessesOf(
  transaction: Transaction,
  feeds: readonly Feed[],
  end: StoredScan["end"] = { kind: "rows", width: 0, order: [], limit: Infinity },
): Promise<[Feed, Access][]> {
  const { arrays, aggregations } = transaction.context.catalog;
  const found: [Feed, Access][] = [];
  for (const feed of feeds) {
    const { source, steps } = feed;
    if ("feeds" in source)
      found.push(
        ...(await accessesOf(transaction, source.feeds, source.kind === "repeated" ? undefined : endOf(source))),
      );
    if (
      (source.kind === "array" && arrays.has(source.array)) ||
      (source.kind === "aggregation" && aggregations.has(source.aggregation.id))
    ) {
      const [best] = await accessesFor(transaction, storedScanOf(transaction.snapshot, { source, steps }, end));
      found.push([feed, best]);
    }
  }
  return found;
}

function lineOfStep(step: Step): string {
  if (step.kind === "match") return `, then match ${probesOf(step).distinct.size} keys that are sent to it`;
  return step.kind === "project" ? "" : `, then ${step.kind}`;
}

function linesOfChoice(choice: Choice | undefined): string[] {
  const nameOf = ({ shortcut }: Way): string => (shortcut ? `from ${shortcut.kept.owner}` : "the plain join");
  const detailOf = ({ shortcut }: Way): string => {
    const differences = [["add", shortcut?.added] as const, ["subtract", shortcut?.subtracted] as const].flatMap(
      ([verb, feed]) => (feed ? [`${verb} ${showShapes(feed.source.join.spec)}`] : []),
    );
    if (shortcut?.isFiltered) differences.unshift("filter its pairs");
    return shortcut ? ` (${differences.join(", ") || "the same shape"})` : "";
  };
  if (!choice) return [];
  return [
    ...choice.ways.map((way) => `cost ${roundMs(way.ms ?? 0)} ms: ${nameOf(way)}${detailOf(way)}`),
    `chosen: ${nameOf(choice.chosen)}`,
  ];
}

/** Puts stages and feeds into words. */
class Outline {
  constructor(
    private readonly stages: readonly Stage[],
    private readonly transaction: Transaction,
    private readonly choices?: ReadonlyMap<Feed, Choice | undefined>,
    private readonly accesses?: ReadonlyMap<Feed, Access>,
  ) {}

  ofStage(stage: Stage): string[] {
    return [`${this.nameOf(stage.id)}: ${this.purposeOf(stage)}`, ...indented(this.ofFeeds(feedsOf(stage)))];
  }

  ofFeeds(feeds: readonly Feed[]): string[] {
    return feeds.flatMap((feed) => {
      const { source, steps } = feed;
      const access = this.accesses?.get(feed)?.description;
      const line = [this.ofSource(source, steps), access ? ` ${access}` : "", ...new Set(steps.map(lineOfStep))];
      const details = "feeds" in source ? this.ofFeeds(source.feeds) : linesOfChoice(this.choices?.get(feed));
      return [line.join(""), ...indented(details)];
    });
  }

  private purposeOf(stage: Stage): string {
    if (stage.kind === "past") return `${this.nameOf(stage.array)} as of version ${stage.version}`;
    if (stage.kind === "materialisation") {
      const clusters = stage.clustering ? `, each with its cluster under ${showShapes(stage.clustering.join)}` : "";
      return `store the rows by (${stage.schema.dimensions.map(({ name }) => name).join(", ")})${clusters}`;
    }
    if (stage.kind === "grouped") return "aggregate by the hash of the keys";
    if (stage.kind === "partitioned") {
      const { partitioning } = stage;
      if (partitioning.kind === "groups") return "aggregate on the nodes, by partition";
      const kept = partitioning.firsts === undefined ? "" : `, keeping the first ${partitioning.firsts} of each`;
      return `compute windows on the nodes, by partition${kept}`;
    }
    const { nearest, side, outer } = stage.spec;
    const what = nearest ? `keep the nearest ${nearest.count}` : "aggregate";
    return `${what} beside each row of ${this.nameOf(stage.arrays[side])}${outer ? ", matched or not" : ""}`;
  }

  private ofSource(source: Source, steps: readonly Step[]): string {
    switch (source.kind) {
      case "array":
        return `scan ${this.nameOf(source.array)}${this.chunksOf(source, steps)}`;
      case "aggregation": {
        const isOwn = this.stages.some(({ id }) => id === source.aggregation.id);
        return `read ${isOwn ? this.nameOf(source.aggregation.id) : source.aggregation.owner}`;
      }
      case "pairs":
        return `join ${source.join.arrays.map((id) => this.nameOf(id)).join(" with ")} by ${showShapes(source.join.spec)}`;
      case "partitions":
        return `read ${this.nameOf(source.stage)}`;
      case "repeated":
        return "repeat rows on the coordinator";
      case "table":
        return `a table of ${source.table.length} rows`;
      case "merged":
        return "aggregate on the nodes, and merge on the coordinator";
      case "sorted":
        return `${source.order.length > 0 ? "sort, and keep" : "keep"} ${source.limit < Infinity ? source.limit : "all"} rows`;
    }
  }

  private chunksOf(source: Source & { kind: "array" }, steps: readonly Step[]): string {
    const { context, snapshot } = this.transaction;
    const all = context.catalog.arrays.get(source.array)?.chunks.size;
    return all ? ` (${chunksWhere(snapshot, source.array, conditionOn(source, steps)).length} of ${all} chunks)` : "";
  }

  private nameOf(id: number): string {
    const { catalog } = this.transaction.context;
    const index = this.stages.findIndex((stage) => stage.id === id);
    if (index >= 0) return `stage ${index + 1}`;
    const view = [...catalog.views.values()].find(({ stages }) => stages.includes(id));
    return view ? `the view ${view.name}` : (catalog.array(id).name ?? "");
  }
}

function showShapes({ factors, except, sizes = [] }: JoinSpec): string {
  const show = (own: readonly Factor[]): string =>
    own
      .map((each, i) =>
        showShape(
          each,
          sizes.flatMap(({ factor, place }) => (factor === i ? place : [])),
        ),
      )
      .join(" AND ");
  return show(factors) + (except ? ` less ${show(except)}` : "");
}

/** In the axes' own terms: degrees on a sphere, and microseconds along a time. The values at `byRow` are each pair's own. */
function showShape({ shape: { name, values } }: Factor, byRow: readonly number[]): string {
  const show = (value: number): string => (Number.isFinite(value) ? String(Number(value.toPrecision(6))) : "*");
  const shown = values.map((row, i) =>
    row.map((value, j) => (byRow.includes(i * row.length + j) ? "by row" : show(value))),
  );
  if (name === "OFFSETS") return `${values.length} OFFSETS`;
  return `${name}(${shown.map((row) => row.join(":")).join(", ")}${name === "SPHERE" && byRow.length === 0 ? " deg" : ""})`;
}

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}
