import type { Session } from "../../../client/session.ts";
import { upTo } from "../../../shared/base/collections.ts";
import { type Random, randomInteger } from "../../../shared/base/runtime/random.ts";
import { Fingerprint, type Row } from "../../workloads/fingerprint.ts";
import { type Batch, sendBatch } from "../load.ts";
import type { Script } from "../workload.ts";

export const BATCH_ROWS = 1000;
/** An insert and a delete each leave their rows in the history, and an upsert both the old and the new. */
export const HISTORY_ROWS_PER_BATCH = (BATCH_ROWS * 4) / 3;
export const SELF_JOIN = "points a SIMILARITY JOIN points b ON a.x = b.x AND a.y = b.y";
const COLUMNS = "id,x,y,v";
const KINDS = 10;

/** An array of steady size, one row to a unit of area: new ids come, random rows move, and the oldest go. */
export class Churn implements Script {
  /** Each row's `v`, by id. */
  private readonly values = new Map<number, number>();
  private readonly counts = upTo(KINDS).map(() => 0);
  private oldest = 0;

  private constructor(
    private readonly size: number,
    private readonly random: Random,
  ) {}

  static async create(session: Session, size: number, random: Random): Promise<Churn> {
    const churn = new Churn(size, random);
    await session.sql("CREATE ARRAY points <id:int64, v:int64> [x:double=0,*; y:double=0,*] KEY (id)");
    await sendBatch(session, churn.put("insert", upTo(size)), "first");
    await session.sql(`
      CREATE ARRAY VIEW near AS
        SELECT a.id, COUNT(*) AS cnt, MAX(b.v) AS most FROM ${SELF_JOIN} WITH SHAPE L2(1) GROUP BY a.id;
      CREATE ARRAY VIEW kinds AS SELECT v, COUNT(*) AS cnt FROM points GROUP BY v`);
    return churn;
  }

  *batches(isEnough: () => boolean): Iterable<Batch> {
    const ids = (idOf: (i: number) => number): number[] => upTo(BATCH_ROWS).map(idOf);
    while (!isEnough()) {
      const [added, gone] = [ids((i) => this.oldest + this.size + i), ids((i) => this.oldest + i)];
      const moved = ids(() => this.oldest + randomInteger(this.random, this.size));
      yield this.put("insert", added);
      yield this.put("upsert", moved);
      for (const id of gone) this.forget(id);
      this.oldest += BATCH_ROWS;
      yield { array: "points", mode: "delete", columns: "id", rows: gone.map((id) => [id]) };
    }
  }

  answers(): ReadonlyMap<string, string> {
    const { size } = this.values;
    const ids = Fingerprint.of([[size, size * this.oldest + (size * (size - 1)) / 2]]);
    const kinds = Fingerprint.of(this.counts.flatMap((count, v) => (count > 0 ? [[v, count]] : [])));
    return new Map([
      ["SELECT COUNT(*), SUM(id) FROM points", ids],
      ["SELECT COUNT(*), SUM(id) FROM near", ids],
      ["SELECT v, cnt FROM kinds", kinds],
    ]);
  }

  /** Good rows, and then one that is out of bounds, or else one whose id is taken. */
  doomedBatch(code: "bad_input" | "conflict"): Batch {
    const good = upTo(BATCH_ROWS).map((i) => this.rowOf(-1 - i, 0));
    const bad =
      code === "conflict" ? this.rowOf(this.oldest + this.size - 2 * BATCH_ROWS, 0) : [-2 * BATCH_ROWS, -1, 0, 0];
    return { array: "points", mode: "insert", columns: COLUMNS, rows: [...good, bad] };
  }

  private put(mode: "insert" | "upsert", ids: readonly number[]): Batch {
    const rows = ids.map((id) => {
      const v = randomInteger(this.random, KINDS);
      this.forget(id);
      this.values.set(id, v);
      this.counts[v]++;
      return this.rowOf(id, v);
    });
    return { array: "points", mode, columns: COLUMNS, rows };
  }

  private forget(id: number): void {
    const v = this.values.get(id);
    if (v !== undefined) this.counts[v]--;
    this.values.delete(id);
  }

  private rowOf(id: number, v: number): Row {
    const side = Math.sqrt(this.size);
    return [id, side * this.random(), side * this.random(), v];
  }
}
