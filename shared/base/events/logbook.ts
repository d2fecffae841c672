import { keepLatest } from "../collections.ts";
import { cut } from "../cut.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Disk } from "../runtime/disk.ts";
import { Events } from "../runtime/events.ts";
import { EventFiles, type Stamp } from "./event-files.ts";

export interface LogEvent extends Stamp {
  readonly kind: "log";
  /** `coordinator`, or a node's id. */
  readonly process: string;
  readonly level: "info" | "warn" | "error";
  readonly message: string;
  /** The node and the job that the line is about. */
  readonly node?: string;
  readonly job?: number;
  /** Set if the line reports the error that ended the process. */
  readonly code?: string;
}

const MESSAGE_CHARACTERS = 1000;
/** Each heartbeat repeats the latest lines, so that one which is lost takes none with it. */
const REPEATED = { lines: 20, ms: 10_000 };

/** Where one process records its events. Its logger writes here too. */
export class Logbook {
  readonly files?: EventFiles;
  readonly startDateMs: number;
  /** A listener that fails cannot be logged, as that would be another line. */
  readonly events = new Events<{ line: [LogEvent] }>({ error: () => undefined });
  private readonly latest: LogEvent[] = [];
  private count = 0;

  /** Without a `disk`, nothing outlives the process. */
  constructor(
    private readonly process: string,
    private readonly clock: Clock,
    disk?: Disk,
  ) {
    this.files = disk && new EventFiles(disk);
    this.startDateMs = clock.dateMs();
  }

  get recentLines(): LogEvent[] {
    const sinceMs = this.clock.dateMs() - REPEATED.ms;
    return this.latest.filter(({ dateMs }) => dateMs >= sinceMs);
  }

  stamp(): Stamp {
    return { id: `${this.process}.${this.startDateMs.toString(36)}.${++this.count}`, dateMs: this.clock.dateMs() };
  }

  /** Takes a line of JSON from pino. */
  write(json: string): void {
    const { level, msg, err, node, job } = JSON.parse(json);
    const severity = level >= 50 ? "error" : level >= 40 ? "warn" : "info";
    this.note(severity, err ? `${msg}: ${err.message}` : msg, { node, job });
  }

  /** Records a line without printing it. */
  note(level: LogEvent["level"], text: string, about?: Pick<LogEvent, "node" | "job" | "code">): void {
    const message = cut(text, MESSAGE_CHARACTERS);
    const line = { kind: "log", ...this.stamp(), process: this.process, level, message, ...about } as const;
    keepLatest(this.latest, line, REPEATED.lines);
    this.files?.add(line);
    this.files?.flush();
    this.events.emit("line", line);
  }
}
