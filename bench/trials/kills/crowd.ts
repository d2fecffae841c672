/**
 * Many writers, some readers and a follower at once.
 *
 * Which version a batch makes is known only from its answer. So all that the clients are told is noted, and judged at
 * the end, when the batches are applied to a model in the order of their versions. Each array is written by several
 * clients with the same keys. Batches to `grouped` can share commits, as only `followed` has a follower.
 */

import type { Session } from "../../../client/session.ts";
import { watchView } from "../../../client/watch.ts";
import { upTo } from "../../../shared/base/collections.ts";
import { type Random, randomInteger } from "../../../shared/base/runtime/random.ts";
import { pause, until } from "../../harness/trial.ts";
import { Fingerprint } from "../../workloads/fingerprint.ts";
import { createQuakes, QUAKE_COLUMNS, type Quake, QuakeModel, rowOf } from "../../workloads/quake-model.ts";
import { Load } from "../load.ts";

const ARRAYS = ["grouped", "followed"] as const;
type ArrayName = (typeof ARRAYS)[number];

/** A batch of `SLICE_ROWS` or more is a bulk load. */
const SLICE_ROWS = 400;
const WRITERS: readonly { readonly array: ArrayName; readonly rows: number; readonly restMs: number }[] = [
  ...upTo(4).map(() => ({ array: "grouped" as const, rows: 5, restMs: 50 })),
  ...upTo(2).map(() => ({ array: "followed" as const, rows: 5, restMs: 100 })),
  ...ARRAYS.map((array) => ({ array, rows: SLICE_ROWS + 100, restMs: 5000 })),
];
const [KEYS, CHUNK_ROWS, SIDE_DEGREES, READ_MS] = [4000, 500, 0.3, 500];
const MOST_LAG_VERSIONS = 150;
const VIEW_COLUMNS = ["evid", "cnt", "strongest"];

interface Applied {
  readonly array: ArrayName;
  readonly version: number;
  readonly changes: readonly { readonly op: string; readonly quake: Quake }[];
}

interface Reading {
  readonly what: string;
  readonly array: ArrayName;
  readonly of: "array" | "view";
  readonly version: number;
  readonly fingerprint: string;
}

export class Crowd extends Load {
  private readonly applied: Applied[] = [];
  private readonly readings: Reading[] = [];
  private latest = 0;
  /** The version of the follower's last mark. */
  private followed = 0;

  private constructor(
    session: Session,
    private readonly random: Random,
  ) {
    super(session);
  }

  static async during(session: Session, random: Random, meanwhile: (load: Load) => Promise<void>): Promise<void> {
    const statements = ARRAYS.flatMap((array) => Object.values(createQuakes(array)));
    const { version } = await session.sql(`SET chunk.max_rows = ${CHUNK_ROWS}; SET batch.slice_rows = ${SLICE_ROWS};
      SET history.versions = 1000; ${statements.join(";")}`);
    const crowd = new Crowd(session, random);
    const reads = ARRAYS.flatMap((array) => (["array", "view"] as const).map((of) => () => crowd.read(array, of)));
    const reading = reads.map((read, i) => crowd.keepReading(`query ${i}`, READ_MS, read));
    const writing = WRITERS.map((writer, i) => crowd.write(i, writer));
    await crowd.run(
      writing,
      [...reading, crowd.follow(version)],
      () => meanwhile(crowd),
      async () => {
        for (const read of reads) await read();
        await crowd.untilFollowed();
        crowd.judge();
      },
    );
  }

  /** It also lets the follower keep up, which faults that came without a pause would never do. */
  override async batchesPass(count: number): Promise<void> {
    await until("the follower is near", () => this.latest - this.followed < MOST_LAG_VERSIONS, 20);
    await super.batchesPass(count);
  }

  private async write(writer: number, { array, rows, restMs }: (typeof WRITERS)[number]): Promise<void> {
    const { random } = this;
    for (let count = 0; !this.isEnough; await pause(random() * restMs)) {
      const changes = upTo(rows).map(() => ({
        op: random() < 0.2 ? "delete" : "update",
        quake: {
          evid: randomInteger(random, KEYS),
          lon: random() * SIDE_DEGREES,
          lat: random() * SIDE_DEGREES,
          mag: random(),
        },
      }));
      const lines = changes.map(({ op, quake }) => [op, ...rowOf(quake)]);
      const batch = { array, mode: "changes", columns: `op,${QUAKE_COLUMNS}`, rows: lines } as const;
      const { version } = await this.send(batch, `${writer}-${count++}`);
      this.applied.push({ array, version, changes });
      this.latest = Math.max(this.latest, version);
    }
  }

  private read(array: ArrayName, of: Reading["of"]): Promise<void> {
    const query = `SELECT ${of === "array" ? `${QUAKE_COLUMNS} FROM ${array}` : `${VIEW_COLUMNS} FROM ${array}_near`} ORDER BY evid`;
    return this.persist(query, async (signal) => {
      const { latest } = this;
      const { version, rows } = await this.session.sql(query, [], signal);
      if (version < latest) this.faults.push(`${query}: version ${version}, after ${latest} was acknowledged`);
      this.readings.push({ what: query, array, of, version, fingerprint: Fingerprint.of(rows) });
    });
  }

  /** It resumes from its last mark, and drops the rows that came after that. */
  private async follow(since: number): Promise<void> {
    const view = new Fingerprint();
    const takeVersions = async (signal: AbortSignal): Promise<void> => {
      const unmarked: Parameters<Fingerprint["add"]>[] = [];
      const leaving = AbortSignal.any([signal, AbortSignal.timeout(60_000)]);
      for await (const changes of watchView(this.session, "followed_near", { since, signal: leaving })) {
        for (const change of changes) {
          if ("row" in change) {
            unmarked.push([VIEW_COLUMNS.map((name) => change.row[name]), change.diff]);
            continue;
          }
          for (const each of unmarked.splice(0)) view.add(...each);
          since = this.followed = change.version;
          this.readings.push({
            what: "the feed",
            array: "followed",
            of: "view",
            version: since,
            fingerprint: `${view}`,
          });
        }
      }
    };
    while (!this.ending.signal.aborted) await this.persist("the feed", takeVersions);
  }

  private async untilFollowed(): Promise<void> {
    const wanted = this.applied.filter(({ array }) => array === "followed").map(({ version }) => version);
    const marks = (): number[] => this.readings.filter(({ what }) => what === "the feed").map(({ version }) => version);
    await until("the follower has caught up", () => marks().length >= wanted.length);
    if (`${marks()}` !== `${wanted.sort((a, b) => a - b)}`) this.faults.push("the feed's marks are not the batches'");
  }

  private judge(): void {
    const models = { grouped: new QuakeModel(), followed: new QuakeModel() };
    const batches = this.applied.toSorted((a, b) => a.version - b.version);
    if (new Set(batches.map(({ version }) => version)).size < batches.length)
      this.faults.push("two batches made one version");
    let next = 0;
    for (const { what, array, of, version, fingerprint } of this.readings.toSorted((a, b) => a.version - b.version)) {
      for (; batches.at(next) && batches[next].version <= version; next++)
        models[batches[next].array].apply(batches[next].changes);
      const wanted = `${models[array][of]}`;
      if (fingerprint !== wanted)
        this.faults.push(`${what}: version ${version} has ${fingerprint}, and the model ${wanted}`);
    }
  }
}
