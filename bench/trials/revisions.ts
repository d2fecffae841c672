import { print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { upTo } from "../../shared/base/collections.ts";
import { target } from "../harness/report.ts";
import { Fingerprint } from "../workloads/fingerprint.ts";
import { createQuakes, QUAKE_COLUMNS, QuakeModel, rowOf } from "../workloads/quake-model.ts";
import type { Revision } from "../workloads/socal.ts";
import type { Batch } from "./load.ts";
import { type Pace, type Script, Workload } from "./workload.ts";

/** Batches follow each other at once, so that a fault finds one under way. */
const FLAT_OUT: Pace = { batchMs: 0, readMs: 200 };
const VIEW_QUERY = "SELECT evid, cnt, strongest FROM quakes_near";
/**
 * A ledger entry has this many rows, each in its own chunk. So it spans the nodes, and a half-applied batch would show.
 */
const LEDGER_PARTS = 6;
/**
 * Chunks are kept small enough that a year's events make chunks on every node, and that chunks split while faults
 * strike.
 */
const CHUNK_ROWS = 2000;

/**
 * Plays the revisions as a checked workload while `meanwhile` runs, and then compares the view with brute force.
 * `extend` may add further batches and queries to the script.
 */
export async function duringRevisions(
  session: Session,
  revisions: readonly Revision[],
  meanwhile: (workload: Workload) => Promise<void>,
  extend = (script: Script): Script => script,
): Promise<void> {
  const { array, view } = createQuakes("quakes");
  await session.sql(`SET chunk.max_rows = ${CHUNK_ROWS}; ${array}; ${view};
    CREATE ARRAY ledger <entry:int64> [part=1,${LEDGER_PARTS},1] DUPLICATES`);
  const script = new Revisions(revisions);
  await Workload.during(session, extend(script), FLAT_OUT, meanwhile);
  await script.compareWithBruteForce(session);
}

/**
 * The revisions, over and over, with all rows deleted between two passes. An upsert or a delete that is applied twice
 * leaves no trace, so each revision is followed by an entry in a ledger, which would keep both.
 */
class Revisions implements Script {
  private readonly model = new QuakeModel();
  private readonly ledger = new Fingerprint();
  private entries = 0;

  constructor(private readonly revisions: readonly Revision[]) {}

  *batches(isEnough: () => boolean): Iterable<Batch> {
    for (;;) {
      for (const revision of this.revisions) {
        yield this.revise(revision);
        yield this.enter();
      }
      if (isEnough()) return;
      yield this.revise(this.model.quakes.map((quake) => ({ op: "delete", quake })));
    }
  }

  answers(): ReadonlyMap<string, string> {
    return new Map([
      [`SELECT ${QUAKE_COLUMNS} FROM quakes`, `${this.model.array}`],
      [VIEW_QUERY, `${this.model.view}`],
      ["SELECT entry, COUNT(*) FROM ledger GROUP BY entry", `${this.ledger}`],
    ]);
  }

  /** Compares the view with one computed from all pairs, row by row and not by fingerprint. */
  async compareWithBruteForce(session: Session): Promise<void> {
    const { rows } = await session.sql(VIEW_QUERY);
    const wanted = this.model.viewByBruteForce();
    const got = new Set(rows.map(String));
    const missing = wanted.filter((row) => !got.has(String(row))).length;
    print(`The view has ${rows.length} rows, and ${wanted.length - missing} of brute force's ${wanted.length}.`);
    target(missing === 0 && rows.length === wanted.length, "the view differs from brute force");
  }

  private revise(revision: Revision): Batch {
    this.model.apply(revision);
    const rows = revision.map(({ op, quake }) => [op, ...rowOf(quake)]);
    return { array: "quakes", mode: "changes", columns: `op,${QUAKE_COLUMNS}`, rows };
  }

  private enter(): Batch {
    const entry = ++this.entries;
    this.ledger.add([entry, LEDGER_PARTS], 1);
    const rows = upTo(LEDGER_PARTS).map((part) => [part + 1, entry]);
    return { array: "ledger", mode: "insert", columns: "part,entry", rows };
  }
}
