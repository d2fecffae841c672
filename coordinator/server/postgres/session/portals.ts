/** What a connection keeps by name: prepared statements, and *portals*, which are statements with their parameters. */
import { checkLimit } from "../../../../shared/base/limits.ts";
import type { Field } from "../../../../shared/data/types.ts";
import type { Parameter, SqlText } from "../../../sql/index.ts";
import type { MemoryShare } from "../../../storage/index.ts";
import { type Fault, refuse } from "../errors.ts";
import type { PostgresType } from "../values/types.ts";
import type { AnyStatement } from "./commands.ts";
import type { Insertion } from "./insertion.ts";
import type { Rows } from "./rows.ts";

/** What a character of a statement takes once that is parsed. */
export const PARSED_BYTES = 50;

export interface Prepared {
  readonly sql: SqlText;
  /** Absent if the text has none. */
  readonly statement?: AnyStatement;
  /** The type that the client named for each parameter, or 0. */
  readonly oids: readonly number[];
  /** The types that the places of its parameters want, once that has been asked. */
  wanted?: readonly (PostgresType | undefined)[];
  /** The columns that the client was told to expect. */
  describedFields?: readonly Field[];
  /** What its `INSERT` did the last time. */
  insertion?: Insertion;
}

export interface Portal {
  readonly prepared: Prepared;
  readonly parameters: readonly Parameter[];
  /** About the memory that its parameters take. */
  readonly bytes: number;
  /** For each column of its result, whether that is to be text or binary. */
  readonly formats: readonly number[];
  rows?: Rows;
  hasRun?: boolean;
}

interface Kind {
  readonly noun: string;
  readonly limit: "preparedStatements" | "portals";
  readonly absent: Fault;
  readonly taken: Fault;
}

export const STATEMENTS: Kind = {
  noun: "prepared statement",
  limit: "preparedStatements",
  absent: "noStatement",
  taken: "secondStatement",
};
export const PORTALS: Kind = { noun: "cursor", limit: "portals", absent: "noPortal", taken: "secondPortal" };

/** The item with the empty name gives way to the next. */
export class Named<Item extends Prepared | Portal> {
  private readonly items = new Map<string, { readonly item: Item; readonly bytes: number }>();
  private bytes = 0;

  constructor(
    private readonly kind: Kind,
    private readonly share: MemoryShare,
  ) {}

  get all(): Item[] {
    return [...this.items.values()].map(({ item }) => item);
  }

  get names(): string[] {
    return [...this.items.keys()];
  }

  find(name: string): Item | undefined {
    return this.items.get(name)?.item;
  }

  get(name: string): Item {
    return (
      this.find(name) ?? refuse(this.kind.absent, `there is no ${this.kind.noun} ${JSON.stringify(name.slice(0, 200))}`)
    );
  }

  /** `bytes` is about the memory that it takes. */
  add(name: string, item: Item, bytes: number): void {
    const { noun, limit, taken } = this.kind;
    checkLimit(name.length, "nameLength", "the length of a name");
    if (name === "") this.remove(name);
    if (this.items.has(name)) refuse(taken, `there is already a ${noun} ${JSON.stringify(name)}`);
    checkLimit(this.items.size + 1, limit, `the number of a connection's ${noun}s`);
    this.share.require(this.bytes + bytes, `a further ${noun}`, "close some");
    this.items.set(name, { item, bytes });
    this.bytes += bytes;
  }

  remove(name: string): void {
    const { item, bytes = 0 } = this.items.get(name) ?? {};
    if (item && "rows" in item) item.rows?.close();
    this.items.delete(name);
    this.share.require((this.bytes -= bytes), "what is left");
  }

  clear(kept: readonly Item[] = []): void {
    for (const [name, { item }] of this.items) if (!kept.includes(item)) this.remove(name);
  }
}
