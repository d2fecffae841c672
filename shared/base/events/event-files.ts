/**
 * What a process has recorded of itself, in its folder: for each kind of event a few files of JSON lines, of which the
 * oldest is removed. Nothing depends on them but the doctor, so they are never synced, and a failure to write is
 * ignored.
 */

import { groupBy, inGroups } from "../collections.ts";
import type { Disk, DiskFile } from "../runtime/disk.ts";
import { Queue } from "../runtime/queue.ts";

/** What every event carries. No process ever uses an `id` twice. */
export interface Stamp {
  readonly id: string;
  readonly dateMs: number;
}

/** The most that is kept of each kind. A flood of one kind pushes out no other. */
const KILOBYTES = { pulse: 2048, write: 4096, query: 1024, log: 1024, trend: 1024, action: 256, charges: 512 };

export type EventKind = keyof typeof KILOBYTES;

const FILES_PER_KIND = 4;
const MOST_WAITING = 10_000;
/** The format's version is in the name, so that a later one lies beside these. */
const FILE_NAME = /^events1-([a-z]+)-(\d+)\.ndjson$/;

interface OpenFile {
  readonly file: DiskFile;
  size: number;
}

export class EventFiles {
  private readonly waiting: (Stamp & { readonly kind: EventKind })[] = [];
  private readonly open = new Map<EventKind, OpenFile>();
  private readonly writes = new Queue();

  constructor(private readonly disk: Disk) {}

  /** Queues an event, which the next `flush` writes. */
  add(event: Stamp & { readonly kind: EventKind }): void {
    // Events must not pile up behind a disk that hangs.
    if (this.waiting.length < MOST_WAITING) this.waiting.push(event);
  }

  flush(): Promise<void> {
    if (this.writes.length > 1) return Promise.resolve();
    return this.writes.run(async () => {
      for (const [kind, events] of groupBy(this.waiting.splice(0), ({ kind }) => kind)) {
        // A line begins with its line feed, so one that a crash cut short spoils no other.
        const lines = events.map((event) => Buffer.from(`\n${JSON.stringify(event)}`));
        for (const group of inGroups(lines, fileBytesOf(kind) / 8, ({ length }) => length))
          await this.append(kind, Buffer.concat(group)).catch(() => undefined);
      }
    });
  }

  async close(): Promise<void> {
    await this.writes.run(async () => undefined);
    await this.flush();
    await Promise.allSettled([...this.open.values()].map(({ file }) => file.close()));
    this.open.clear();
  }

  /** The lines of each file that can be read, unchecked: of one kind, or of all. */
  async *read(kind?: EventKind): AsyncGenerator<string[]> {
    for (const { name } of await this.list(kind).catch(() => [])) yield await this.linesOf(name).catch(() => []);
  }

  private async linesOf(name: string): Promise<string[]> {
    const file = await this.disk.open(name);
    const readAll = async (): Promise<Uint8Array> => file.read(0, await file.size());
    const bytes = await readAll().finally(() => file.close());
    return Buffer.from(bytes).toString().split("\n");
  }

  private async append(kind: EventKind, bytes: Uint8Array): Promise<void> {
    let own = this.open.get(kind) ?? (await this.begin(kind, 0));
    if (own.size >= fileBytesOf(kind)) own = await this.begin(kind, 1);
    await own.file.write(own.size, [bytes]);
    own.size += bytes.length;
  }

  /** Opens the newest file, or with a `step` of 1 the next. */
  private async begin(kind: EventKind, step: 0 | 1): Promise<OpenFile> {
    const { disk, open } = this;
    const last = open.get(kind);
    open.delete(kind);
    await last?.file.close();
    const known = await this.list(kind);
    const number = (known.at(-1)?.number ?? 1) + step;
    for (const old of known) if (old.number <= number - FILES_PER_KIND) await disk.remove(old.name);
    const file = await disk.open(`events1-${kind}-${number}.ndjson`);
    const own = { file, size: await file.size() };
    open.set(kind, own);
    return own;
  }

  private async list(kind?: EventKind): Promise<{ name: string; number: number }[]> {
    const files = (await this.disk.list()).flatMap((name) => {
      const [, own, number] = FILE_NAME.exec(name) ?? [];
      return own !== undefined && own === (kind ?? own) ? { name, number: Number(number) } : [];
    });
    return files.sort((a, b) => a.number - b.number);
  }
}

function fileBytesOf(kind: EventKind): number {
  return (1024 * KILOBYTES[kind]) / FILES_PER_KIND;
}
