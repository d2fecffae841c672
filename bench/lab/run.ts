import { cp, mkdir, readdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type LoadOptions, Session } from "../../client/session.ts";
import type { CauseName } from "../../coordinator/doctor/causes.ts";
import type { HEALTHY } from "../../coordinator/doctor/model/classify.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { type ClusterOptions, LocalCluster } from "../../launcher/local-cluster.ts";
import { must } from "../../shared/base/errors.ts";
import { type Random, randomInteger, seededRandom } from "../../shared/base/runtime/random.ts";
import { type Column, numberColumn, stringColumn } from "../../shared/data/columns/column.ts";
import type { Field } from "../../shared/data/types.ts";
import { inScratchFolder } from "../harness/cluster.ts";
import type { Ailment } from "./agent.ts";
import { createArray, createView, type Scene } from "./scenes.ts";

const HEALTHY_MS = 2500;
/** How long the coordinator needs to sample the nodes once more, and to write that down. */
const FLUSH_MS = 1200;
/** Chunks are kept small enough that every node has some. */
const CHUNK_ROWS = 5000;

/** Where a batch's rows lie: in a square of this share of the extent. `note` makes them wide. */
export interface Spread {
  readonly side: number;
  readonly note?: string;
}

/** How to bring about one cause in a run. */
export interface Fault {
  readonly cause: CauseName | typeof HEALTHY;
  options?(scene: Scene, variant: number): ClusterOptions;
  /** Gives the array a fixed grid, with this many chunks along each axis. */
  cells?(run: Run): number;
  /** Called before the view is made. */
  prepare?(run: Run): Promise<unknown>;
  /** Called once some healthy batches have passed. */
  inject?(run: Run): unknown;
  lastsMs?(run: Run): number;
  /**
   * If no request has failed or hangs, the doctor is asked about a batch of median time; with this set, about the
   * slowest request.
   */
  readonly asksAboutSlowest?: boolean;
}

/** One fault in one scene: a real cluster, under a stream of batches. */
export class Run {
  spread: Spread = { side: 1 };
  readonly victim: string;
  session: Session;
  /** Cleared when the run ends, which stops the batches and any fault that repeats. */
  isOn = true;
  private count = 0;

  private constructor(
    readonly scene: Scene,
    /** Picks among a fault's forms. */
    readonly variant: number,
    readonly random: Random,
    private cluster: LocalCluster,
    readonly folder: string,
  ) {
    this.victim = `n${1 + randomInteger(random, scene.nodes)}`;
    this.session = new Session(cluster.url, cluster);
  }

  /** Runs `work` on a new cluster that is set up for the fault, and whose processes can be afflicted. */
  static of<T>(fault: Fault, scene: Scene, variant: number, seed: number, work: (run: Run) => Promise<T>): Promise<T> {
    process.env.NODE_OPTIONS = `--import ${new URL("./agent.js", import.meta.url)}`;
    return inScratchFolder(async (folder) => {
      const options = { nodes: scene.nodes, logLevel: "silent", ...fault.options?.(scene, variant) };
      const run = new Run(scene, variant, seededRandom(seed), await LocalCluster.start(folder, options), folder);
      return work(run).finally(() => run.kill());
    });
  }

  get pid(): number {
    return this.pidOf(`node ${this.victim}`);
  }

  pidOf(process: string): number {
    return must(this.cluster.processes.find(({ name }) => name === process)?.pid, `the process of ${process}`);
  }

  /** As `arrayview up` with these options. */
  async restart(options: ClusterOptions): Promise<void> {
    await this.session.close();
    this.cluster = await LocalCluster.start(this.folder, { logLevel: "silent", ...options });
    this.session = new Session(this.cluster.url, this.cluster);
  }

  pick<T>(...forms: T[]): T {
    return forms[this.variant % forms.length];
  }

  /** From `low` to `high`, evenly by the logarithm. */
  between(low: number, high: number): number {
    return Math.round(low * (high / low) ** this.random());
  }

  async afflict(ailment: Ailment): Promise<void> {
    const path = join(this.folder, `${this.victim}.ailment`);
    await writeFile(`${path}-next`, JSON.stringify(ailment));
    await rename(`${path}-next`, path);
  }

  /** Runs a statement and ignores its failure, which the doctor should find in the events. */
  async ask(sql: string): Promise<void> {
    await this.session.sql(sql).catch(() => undefined);
  }

  rows(length: number, { side, note = "" }: Spread = this.spread): Uint8Array {
    const { axes, type, extent } = this.scene;
    const column = (value: () => number): Column => numberColumn(Float64Array.from({ length }, value));
    const round = type === "double" ? (value: number) => value : Math.floor;
    const place = (): number => round(extent * (0.51 * (1 - side) + side * this.random()));
    const fields: Field[] = [
      ...axes.map((name) => ({ name, type })),
      { name: "id", type: "int64" },
      { name: "v", type: "double" },
      { name: "note", type: "string" },
    ];
    const notes = stringColumn(Array.from({ length }, (_, row) => note && `${note}${row}`));
    const columns = [column(place), column(place), column(() => ++this.count), column(this.random), notes];
    return toArrowStream(fields, { columns, length });
  }

  async send(parts: Iterable<Uint8Array> | AsyncIterable<Uint8Array>, options?: LoadOptions): Promise<void> {
    await this.session.batch(this.scene.array, parts, options).catch(() => undefined);
  }

  async sendText(text: string): Promise<void> {
    const body = { type: "text/csv", parts: [text] };
    await this.session.http.json({ path: `/v1/arrays/${this.scene.array}/batches`, body }).catch(() => undefined);
  }

  /** Makes the array and its view, and lets some healthy batches pass. */
  async begin(fault: Fault): Promise<void> {
    const { scene, session } = this;
    await session.sql(`SET chunk.max_rows = ${CHUNK_ROWS}; ${createArray(scene, fault.cells?.(this))}`);
    await session.batch(scene.array, [this.rows(scene.rows)]);
    await fault.prepare?.(this);
    await session.sql(createView(scene));
    this.stream();
    await sleep(HEALTHY_MS);
  }

  /** Brings the fault about, and leaves what the coordinator recorded in `into`. */
  async perform(fault: Fault, into: string): Promise<void> {
    await this.begin(fault);
    const sinceDateMs = Date.now();
    await fault.inject?.(this);
    await sleep((fault.lastsMs?.(this) ?? 3500) + FLUSH_MS);
    await mkdir(into, { recursive: true });
    const coordinator = join(this.folder, "coordinator");
    for (const name of await readdir(coordinator))
      if (/^(events|catalog$)/.test(name)) await cp(join(coordinator, name), join(into, name));
    await writeFile(join(into, SINCE_FILE), `${sinceDateMs}`);
    this.isOn = false;
  }

  /** Kills the cluster. A clean stop could hang on a frozen process, and the data is not needed. */
  private kill(): Promise<void> {
    this.isOn = false;
    const stopped = this.session.close();
    for (const { pid } of this.cluster.processes) if (pid) signal(pid, "SIGKILL");
    return stopped;
  }

  private async stream(): Promise<void> {
    const { array, batchRows, pauseMs, query } = this.scene;
    while (this.isOn) {
      await this.send([this.rows(Math.round(batchRows * (0.8 + 0.4 * this.random())))]);
      if (query && this.isOn) await this.ask(`SELECT ${query} FROM ${array} WHERE v > ${this.random().toFixed(2)}`);
      await sleep(pauseMs);
    }
  }
}

export const SINCE_FILE = "injected";

/** Sends a signal, unless the process has ended already. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {}
}
