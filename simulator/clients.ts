import { deepStrictEqual, ok } from "node:assert/strict";
import type { Coordinator } from "../coordinator/server/coordinator.ts";
import { toSqlResult } from "../coordinator/server/http/results.ts";
import { asArrayViewError, type ErrorCode } from "../shared/base/errors.ts";
import { tableOfRows } from "../shared/data/columns/table.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import type { BatchResult, SqlResult } from "../shared/wire/protocol/api.ts";
import { endOf, START } from "../shared/wire/protocol/sources.ts";
import type { SimulatedCluster } from "./cluster.ts";
import { follow } from "./follow.ts";
import { History, type Reading } from "./history.ts";
import { ARRAYS, type Batch, createArrays, type Relation, SIDE } from "./model.ts";
import type { Life } from "./time.ts";
import { countsOf, heavyTruthOf, ranksOf } from "./views.ts";

const FIELDS = [
  { name: "op", type: "string" },
  ...["id", "x", "y"].map((name) => ({ name, type: "int64" }) as const),
  { name: "v", type: "double" },
] as const;
const TYPES = FIELDS.map(({ type }) => type);
/** Values that do not fit `int32`, and so make the type of `v` widen. */
const OUTLIERS = [5e9, 2.5];
export const MODES = { points: "changes", ledger: "insert", archive: "ignore", roster: "changes" } as const;
const IDS = 40;
const BLOCK_ROWS = 8;

interface Asking {
  readonly from?: string;
  readonly asOf?: number;
  readonly isSorted?: boolean;
  readonly pauseMs?: number;
}

/** The users of a simulated cluster. They record every answer in `history`. */
export class Clients {
  readonly history = new History();
  /** The arrays and views whose creation has been acknowledged. */
  readonly relations = [...ARRAYS];
  /** The errors that the faults so far can explain. */
  readonly excused = new Set<ErrorCode>(["unavailable"]);
  private readonly sent: Batch[] = [];
  private firstVersion = 0;

  constructor(private readonly cluster: SimulatedCluster) {}

  async setUp(): Promise<void> {
    const { dice } = this.cluster;
    const { version } = await this.sql(`${createArrays(dice.pick([undefined, undefined, 4, 6]))};
      SET chunk.max_rows = ${dice.pick([6, 12, 100])}; SET batch.slice_rows = ${dice.pick([10, 10, 100])};
      SET maintenance.strategy = '${dice.pick(["reassign", "reassign", "static"])}';
      SET maintenance.lambda = ${dice.pick([0, 0.5])}; SET history.versions = ${dice.pick([2, 100])}`);
    this.firstVersion = version;
  }

  async createView(view: Relation): Promise<void> {
    if (this.relations.includes(view)) return;
    this.history.saw((await this.sql(`CREATE ARRAY VIEW IF NOT EXISTS ${view.name} AS ${view.select}`)).version);
    this.relations.push(view);
  }

  newBatch(content = this.randomContent()): Batch {
    const batch = { ...content, id: `b${this.sent.length}` };
    this.sent.push(batch);
    return batch;
  }

  /** Sends the batch again and again until it is acknowledged. */
  async write(batch: Batch): Promise<BatchResult> {
    const result = await this.cluster.insist((coordinator, life) => this.send(batch, coordinator, life));
    this.acknowledged(batch, result);
    return result;
  }

  async writeOnce(batch: Batch): Promise<void> {
    this.acknowledged(batch, await this.cluster.ask((coordinator, life) => this.send(batch, coordinator, life)));
  }

  /** Sends one of: a new batch, with or without retries; a short stream; a burst; a purge; an old batch; a batch with a bad last row. */
  async writeSomehow(): Promise<void> {
    const { dice } = this.cluster;
    const kind = dice.pick(["new", "new", "new", "new", "stream", "burst", "hasty", "again", "bad", "purge"]);
    if (kind === "purge") return this.purge();
    if (kind === "burst") return this.burst();
    if (kind === "stream") return this.stream();
    if (kind === "again" && this.sent.length > 0) return this.writeAgain(dice.pick(this.sent));
    if (kind === "hasty") return this.writeOnce(this.newBatch());
    if (kind !== "bad") return void (await this.write(this.newBatch()));
    const { array, changes } = this.randomContent(dice.pick(["points", "ledger", "archive"]));
    const outside = { op: "insert", point: { id: 0, x: SIDE, y: 0, v: 0 } } as const;
    const code = await this.write({ id: "bad", array, changes: [...changes, outside] }).then(
      () => undefined,
      (error) => asArrayViewError(error).code,
    );
    ok(code === "bad_input" || (code && this.excused.has(code)), `a batch with a bad row ended with ${code}`);
  }

  /**
   * Reads an array or a view: as it is, as it was, by its own query, or by its changes. A slow reader takes its rows
   * much later.
   */
  readSomehow(): Promise<void> {
    const { dice } = this.cluster;
    const relation = dice.pick([...this.relations, ...this.relations.slice(ARRAYS.length)]);
    const pauseMs = dice.pick([0, 0, 20, 3000]);
    if (relation.select && dice.chance(0.2)) return this.read(relation, { from: `(${relation.select})`, pauseMs });
    if (dice.chance(0.15)) return this.read(relation, { isSorted: true, pauseMs });
    const [column] = relation.columns.split(", ");
    if (dice.chance(0.15)) return this.readAmidWrite(relation, `${relation.name} WHERE ${heavyTruthOf(column)}`);
    if (!relation.select && dice.chance(0.2)) return this.read(dice.pick([countsOf, ranksOf])(relation), { pauseMs });
    const earlier = this.history.readings.filter((reading) => reading.relation === relation);
    if (relation.select && earlier.length > 0 && dice.chance(0.5))
      return Promise.all(dice.times(dice.int(1, 3), () => this.follow(dice.pick(earlier), pauseMs + 5000))).then();
    const latest = Math.max(this.firstVersion, this.history.latest);
    const asOf = !relation.select && dice.chance(0.3) ? dice.int(this.firstVersion, latest) : undefined;
    return this.read(relation, { asOf, pauseMs }).catch((error) => {
      if (asOf === undefined || asArrayViewError(error).code !== "not_found") throw error;
    });
  }

  async read(relation: Relation, how: Asking = {}): Promise<void> {
    const { from = relation.name, asOf, isSorted, pauseMs } = how;
    const clauses = [asOf !== undefined && `AS OF VERSION ${asOf}`, isSorted && `ORDER BY ${relation.columns}`];
    const query = [`SELECT ${relation.columns} FROM ${from}`, ...clauses.filter(Boolean)].join(" ");
    const { latest } = this.history;
    const { version, rows } = await this.sql(query, pauseMs);
    ok(version >= latest, `${query} saw version ${version}, though ${latest} had been seen before it began`);
    const order = (a: readonly unknown[], b: readonly unknown[]): number =>
      a.map((value, i) => Number(value) - Number(b[i])).find(Boolean) ?? 0;
    if (isSorted) deepStrictEqual(rows, rows.toSorted(order), `${query} is out of order`);
    this.history.saw(version);
    this.history.readings.push({ relation, query, version: asOf ?? version, rows });
    this.cluster.tell(`read ${relation.name} at version ${asOf ?? version}`);
  }

  async readAll(): Promise<void> {
    for (const relation of this.relations) await this.unlessExcused(this.read(relation));
  }

  /** Asks what became of the batches whose answers were lost. No batch may be under way meanwhile. */
  async inquire(): Promise<void> {
    for (const batch of this.sent) {
      const known = await this.cluster.insist(async ({ catalog }) => {
        const { batches, sources } = catalog.writable(batch.array);
        if (!batch.from) return batches.get(batch.id)?.result.version;
        const place = sources.get(batch.from.source);
        // Only a source's latest batch can lack its answer.
        const isLoaded = endOf(place).offset > batch.from.offset;
        return isLoaded ? (this.history.versions.get(batch) ?? place?.result.version) : undefined;
      });
      ok(known || !this.history.versions.has(batch), `the batch ${batch.id} was acknowledged, but is forgotten`);
      if (known) this.history.applied(batch, known);
    }
  }

  async unlessExcused(work: Promise<unknown>): Promise<void> {
    await work.catch((error) => {
      const { code, message } = asArrayViewError(error);
      const lacksRoom = this.cluster.layout.memoryBytes !== undefined && message.includes("for all running requests");
      if (!this.excused.has(code) && !lacksRoom) throw error;
      ok(code !== "corrupt" || /\b[nc]\d+\/(runs|spool)-/.test(message), `"${message}" names no file`);
      this.cluster.tell(`a client was told: ${message}`);
    });
  }

  private async readAmidWrite(relation: Relation, from: string): Promise<void> {
    const { dice, time } = this.cluster;
    const reading = time.sleep(dice.int(0, 200)).then(() => this.read(relation, { from }));
    const both = [reading, ...(this.cluster.layout.readingMs ? [this.write(this.newBatch())] : [])];
    // No batch may be under way once it has ended.
    await Promise.allSettled(both);
    await Promise.all(both);
  }

  /** Writes some rows that no other batch names, and deletes them by a statement. That has no id to be asked about. */
  private async purge(): Promise<void> {
    const { dice } = this.cluster;
    const { history } = this;
    const first = 1000 * (1 + this.sent.length);
    const points = dice.times(dice.int(1, 12), () => ({
      x: dice.int(0, SIDE - 1),
      y: dice.int(0, SIDE - 1),
      v: dice.int(0, 9),
    }));
    const changesOf = (op: "insert" | "delete"): Batch["changes"] =>
      points.map((point, i) => ({ op, point: { ...point, id: first + i } }));
    await this.write(this.newBatch({ array: "points", changes: changesOf("insert") }));
    const doubt = { after: history.latest, before: Infinity };
    history.doubts.push(doubt);
    const { version, batch } = await this.sql(`DELETE FROM points WHERE id BETWEEN ${first} AND ${first + 999}`);
    const rowCount = batch?.rows;
    ok(rowCount === 0 || rowCount === points.length, `a DELETE took ${rowCount} of ${points.length} rows`);
    doubt.before = rowCount === 0 ? version : doubt.after;
    history.applied({ id: `purge of ${first}`, array: "points", changes: changesOf("delete") }, version);
  }

  /** Small batches to one array at once, so that they can go together. */
  private async burst(): Promise<void> {
    const { dice } = this.cluster;
    const { array } = this.randomContent();
    const batches = dice
      .times(4, () => this.randomContent(array))
      .map((content) => ({ array, changes: content.changes.slice(0, 4) }));
    // No batch may be under way once it has ended.
    const writing = batches.map((content) => this.write(this.newBatch(content)));
    await Promise.allSettled(writing);
    await Promise.all(writing);
  }

  /** Two batches of a new source, the second from where the first has ended. */
  private async stream(): Promise<void> {
    const first = this.randomContent();
    const from = { source: `s${this.sent.length}`, ...START };
    const { checksum = 0 } = await this.write(this.newBatch({ ...first, from }));
    const next = { ...from, offset: first.changes.length, checksum };
    await this.write(this.newBatch({ ...this.randomContent(first.array), from: next }));
  }

  /** A stream's batch is refused once a later one has followed it. */
  private async writeAgain(batch: Batch): Promise<void> {
    await this.write(batch).catch((error) => {
      const isPassed = batch.from?.offset === 0 && this.history.versions.has(batch);
      if (!isPassed || asArrayViewError(error).code !== "conflict") throw error;
    });
  }

  private async follow(from: Reading, forMs: number): Promise<void> {
    const take = (reading: Reading): void => {
      this.history.readings.push(reading);
      this.cluster.tell(`followed ${reading.relation.name} to version ${reading.version}`);
    };
    await this.cluster.time.sleep(this.cluster.dice.pick([0, 0, 100, 2000]));
    const following = this.cluster.insist((coordinator, life) => follow(coordinator, life, from, forMs, take));
    await following.catch((error) => {
      if (!asArrayViewError(error).message.includes("are gone")) throw error;
    });
  }

  randomContent(
    array: Batch["array"] = this.cluster.dice.pick([
      "points",
      "points",
      "points",
      "ledger",
      "archive",
      "roster",
    ] as const),
  ): Omit<Batch, "id"> {
    const { dice } = this.cluster;
    const value = (): number => (dice.chance(0.03) ? dice.pick(OUTLIERS) : dice.int(0, 9));
    const changes = dice.times(dice.pick(MODES[array] === "changes" ? [1, 6, 18] : [1, 18, 25]), () => ({
      op:
        MODES[array] !== "changes" ? ("insert" as const) : dice.pick(["update", "update", "update", "delete"] as const),
      point: { id: dice.int(1, IDS), x: dice.int(0, SIDE - 1), y: dice.int(0, SIDE - 1), v: value() },
    }));
    return { array, changes };
  }

  sql(text: string, pauseMs = 0): Promise<SqlResult> {
    return this.cluster.insist(async (coordinator, life) => {
      const answer = await coordinator.sql(text);
      if (pauseMs > 0) await life.sleep(pauseMs);
      return coordinator.consume(answer, toSqlResult);
    });
  }

  private send({ id, from, array, changes }: Batch, coordinator: Coordinator, life: Life): Promise<BatchResult> {
    const gapMs = this.cluster.dice.pick([0, 0, 0, 5, 1000]);
    return coordinator.batch(array, blocksOf(changes, life, gapMs), {
      id: from ? undefined : id,
      from,
      mode: MODES[array],
    });
  }

  acknowledged(batch: Batch, { version, duplicate }: BatchResult): void {
    this.cluster.tell(`${batch.id} made version ${version}${duplicate ? " before" : ""}`);
    this.history.applied(batch, version);
  }
}

export async function* blocksOf(changes: Batch["changes"], life: Life, gapMs = 0): AsyncGenerator<SourceBlock> {
  for (let at = 0; at < changes.length; at += BLOCK_ROWS) {
    if (gapMs > 0) await life.sleep(gapMs);
    const rows = changes.slice(at, at + BLOCK_ROWS).map(({ op, point: { id, x, y, v } }) => [op, id, x, y, v]);
    yield { fields: FIELDS, table: tableOfRows(TYPES, rows) };
  }
}
