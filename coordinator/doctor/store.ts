import { entryOf, firstWhere } from "../../shared/base/collections.ts";
import type { EventFiles, EventKind, Stamp } from "../../shared/base/events/event-files.ts";
import { type ClusterEvent, type EventOf, eventsIn } from "./events.ts";

/** The most events that are held of each kind. */
const KEPT: Record<EventKind, number> = {
  pulse: 1800,
  write: 5000,
  query: 2000,
  log: 4000,
  trend: 4000,
  action: 1000,
  charges: 1,
};

/**
 * The latest events of each kind. What it holds depends on which have come, and not on their order or how often each
 * came.
 */
export class EventStore {
  private readonly byKind = new Map<EventKind, ClusterEvent[]>();
  private readonly ids = new Set<string>();

  /** Returns whether the event was new, and recent enough to be kept. */
  add(event: ClusterEvent): boolean {
    if (this.ids.has(event.id)) return false;
    const events = entryOf(this.byKind, event.kind, () => []);
    const place = firstWhere(0, events.length, (i) => isAfter(events[i], event));
    events.splice(place, 0, event);
    this.ids.add(event.id);
    if (events.length > KEPT[event.kind]) this.ids.delete(events.shift()?.id ?? "");
    return this.ids.has(event.id);
  }

  /** Adds what a process has kept, of one kind or of all. */
  async load(files: EventFiles, kind?: EventKind): Promise<void> {
    for await (const lines of files.read(kind)) for (const event of eventsIn(lines)) this.add(event);
  }

  /**
   * Forgets the events after `dateMs`, and returns whether there were any. After a clock is set back, they would
   * otherwise count as later than every new event.
   */
  forgetAfter(dateMs: number): boolean {
    const count = this.ids.size;
    for (const events of this.byKind.values())
      while ((events.at(-1)?.dateMs ?? dateMs) > dateMs) this.ids.delete(events.pop()?.id ?? "");
    return this.ids.size < count;
  }

  /** The events of one kind within a span of time, oldest first. */
  between<Kind extends EventKind>(kind: Kind, fromDateMs = -Infinity, toDateMs = Infinity): EventOf<Kind>[] {
    const events = this.byKind.get(kind) ?? [];
    const from = firstWhere(0, events.length, (i) => events[i].dateMs >= fromDateMs);
    const to = firstWhere(from, events.length, (i) => events[i].dateMs > toDateMs);
    return events.slice(from, to).filter((event): event is EventOf<Kind> => event.kind === kind);
  }

  latest<Kind extends EventKind>(kind: Kind): EventOf<Kind> | undefined {
    const last = this.byKind.get(kind)?.at(-1);
    return last && this.between(kind, last.dateMs).at(-1);
  }
}

/** Within a millisecond, one process's events are in the order of their numbers. */
function isAfter(a: Stamp, b: Stamp): boolean {
  if (a.dateMs !== b.dateMs) return a.dateMs > b.dateMs;
  return a.id.length === b.id.length ? a.id > b.id : a.id.length > b.id.length;
}
