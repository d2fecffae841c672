import { entryOf, sumOf } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { decodeTable } from "../../shared/data/columns/encoding.ts";
import { KeyTable } from "../../shared/data/columns/key-table.ts";
import { directorySchema } from "../../shared/data/key-directory.ts";
import { type ArraySchema, fieldsOf, type RunOrder, runOrderOf } from "../../shared/data/schema.ts";
import type { DealPlan, Packet, StagedRows } from "../../shared/wire/protocol/bulk.ts";
import type { Job } from "../jobs/index.ts";
import { plainForm, type Spillable } from "../memory/index.ts";

const STAGED = plainForm<StagedRows>(({ rows, tags }) =>
  sumOf([...rows.columns, ...(tags?.columns ?? [])], ({ length }) => length),
);
const PACKET = plainForm<Packet>(({ rows, chunks }) => rows.length + 96 * chunks.size);

/** A plan, in the form in which it is used. */
export class Deal {
  /** Of the rows as they are dealt. */
  readonly schema: ArraySchema;
  readonly width: number;
  readonly runOrder: RunOrder;
  readonly cells = new KeyTable();
  readonly groupOfChunk: ReadonlyMap<number, number>;
  /** The packets of the groups whose home this node is, by group and block. */
  readonly packets = new Map<number, Map<number, Spillable<Packet>>>();

  constructor(
    readonly plan: DealPlan,
    /** Holds the staged blocks. */ readonly staging: Load,
  ) {
    const { schema, into, routing, groups } = plan;
    this.schema = into === "array" ? schema : directorySchema(schema);
    this.width = fieldsOf(this.schema).length;
    this.runOrder = runOrderOf(this.schema);
    this.cells.intern(decodeTable(routing.cells));
    this.groupOfChunk = new Map(groups.flatMap(({ chunks }, group) => chunks.map((chunk) => [chunk, group] as const)));
  }
}

/** What a node holds for a job's bulk load. All of it can spill, and goes with the job. */
export class Load {
  readonly blocks = new Map<number, Spillable<StagedRows>[]>();
  private current?: Deal;

  constructor(private readonly job: Job) {}

  get deal(): Deal {
    return must(this.current, "the plan of a bulk load");
  }

  begin(plan: DealPlan, staging: Load): void {
    this.current = new Deal(plan, staging);
  }

  keepStaged(block: number, rows: StagedRows): void {
    entryOf(this.blocks, block, () => []).push(this.job.spillable(rows, STAGED));
  }

  freeStaged(block: number): void {
    for (const held of this.blocks.get(block) ?? []) held.free();
    this.blocks.delete(block);
  }

  keepPacket(packet: Packet): void {
    entryOf(this.deal.packets, packet.group, () => new Map()).set(packet.block, this.job.spillable(packet, PACKET));
  }
}

const loads = new WeakMap<Job, Load>();

export function loadOf(job: Job): Load {
  return entryOf(loads, job, () => new Load(job));
}
