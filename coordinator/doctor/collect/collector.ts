import { entryOf, groupBy, keepLatest, medianOf } from "../../../shared/base/collections.ts";
import { cut } from "../../../shared/base/cut.ts";
import type { EventKind } from "../../../shared/base/events/event-files.ts";
import type { Logbook } from "../../../shared/base/events/logbook.ts";
import type { Gauges } from "../../../shared/wire/gauges.ts";
import type { Heartbeat } from "../../../shared/wire/protocol/membership.ts";
import { headingOf } from "../../catalog/index.ts";
import type { Database, Ending, OpenRequest, Transaction } from "../../storage/index.ts";
import type { Action, ClusterEvent, Pulse, RequestRecord } from "../events.ts";
import { EventStore } from "../store.ts";
import { Accounts } from "./accounts.ts";
import { Places } from "./places.ts";
import { profileOf } from "./profiles.ts";
import { Pulses } from "./pulses.ts";
import { recordOfRequest } from "./records.ts";

export const PULSE_MS = 1000;
/** A question is answered from a pulse that is no older. */
const FRESH_MS = 300;
const CHARGES_MS = 10_000;
/** The time between two trend events is a share of the coordinator's age, within these limits. */
const TREND_MS = { least: 5000, most: 3_600_000, ofAge: 0.01 };
/** The most queries that are stored between two pulses: `plain` ones, and `notable` ones, which were slow or failed. */
const QUERIES_STORED = { plain: 3, notable: 20 };
const SLOW_MS = 100;
const QUERIES_HELD = 1000;
/** So many open requests go into a pulse, with so much of their text. */
const OPEN = { listed: 8, characters: 300 };
/** A node's log lines are shifted to the coordinator's time if the two clocks differ by more than this. */
const MOST_SKEW_MS = 5000;

/** Turns what the nodes report, and what the requests go through, into events. */
export class Collector {
  readonly events = new EventStore();
  private readonly pulses: Pulses;
  private readonly places: Places;
  private readonly accounts: Accounts;
  /** The latest queries, stored or not. */
  private readonly queries: RequestRecord[] = [];
  /** A group's shares are worked out once, and not for each of its batches. */
  private readonly shares = new WeakMap<Transaction, Map<OpenRequest, number>>();
  private quota = { ...QUERIES_STORED };
  private readonly startDateMs: number;

  constructor(
    private readonly database: Database,
    private readonly logbook: Logbook,
    gauges: Gauges,
  ) {
    const { members, requests, context } = database;
    this.startDateMs = context.clock.dateMs();
    this.pulses = new Pulses(database, gauges);
    this.places = new Places(database);
    this.accounts = new Accounts(this.startDateMs);
    for (const line of logbook.recentLines) this.events.add(line);
    logbook.events.on("line", (line) => this.events.add(line));
    members.events.on("heartbeat", (heartbeat) => this.hear(heartbeat));
    members.rpc.events.on("traffic", (job, bytesSent) => {
      for (const [request, share] of requests.sharesOf(job)) request.fedBytes += share * bytesSent;
    });
    requests.events.on("ended", (request, ending) => this.ended(request, ending));
  }

  async resume(): Promise<void> {
    if (this.logbook.files) await this.events.load(this.logbook.files, "charges");
    const charges = this.events.latest("charges");
    if (charges) this.accounts.resume(charges);
  }

  /** To be called every `PULSE_MS`, and once more at the end. */
  tick(isLast = false): void {
    const { clock } = this.database.context;
    this.followClock();
    const ageOf = (kind: EventKind): number => clock.dateMs() - (this.events.latest(kind)?.dateMs ?? this.startDateMs);
    const { least, most, ofAge } = TREND_MS;
    const trendMs = Math.min(most, Math.max(least, ofAge * (clock.dateMs() - this.startDateMs)));
    const pulse = this.takePulse(isLast);
    if (isLast || ageOf("trend") >= trendMs) this.takeTrend(pulse);
    if (this.accounts.hasChanged && (isLast || ageOf("charges") >= CHARGES_MS)) this.takeCharges();
    this.quota = { ...QUERIES_STORED };
    this.database.requests.tidy();
    this.logbook.files?.flush();
  }

  /** Brings the events up to this moment. */
  refresh(): void {
    this.followClock();
    if (this.pulses.ageMs > FRESH_MS) this.takePulse(false);
    if (this.accounts.hasChanged) this.takeCharges();
  }

  /** The requests that the events may lack: the latest queries, and the open requests. */
  unstoredRequests(): RequestRecord[] {
    return [...this.queries, ...this.openRequests(Infinity)];
  }

  noteAction(action: Action): void {
    this.keep({ kind: "action", ...this.logbook.stamp(), ...action });
    this.logbook.files?.flush();
  }

  /** Starts afresh if the time of day has been set back. */
  private followClock(): void {
    if (!this.events.forgetAfter(this.database.context.clock.dateMs() + 2 * MOST_SKEW_MS)) return;
    this.takePulse(false);
    this.takeCharges();
  }

  private keep(event: ClusterEvent): void {
    if (this.events.add(event)) this.logbook.files?.add(event);
  }

  private hear({ id, dateMs, spending, lines }: Heartbeat): void {
    const { requests, context } = this.database;
    const skewMs = context.clock.dateMs() - dateMs;
    for (const line of lines)
      this.keep(Math.abs(skewMs) > MOST_SKEW_MS ? { ...line, dateMs: line.dateMs + skewMs } : line);
    for (const { job, cpuMs, bytesSent, joined } of spending)
      for (const [request, share] of requests.sharesOf(job)) {
        request.cpuMs += share * cpuMs;
        request.peerBytes += share * bytesSent;
        if (joined !== undefined) request.joined.set(id, joined);
        this.pulses.noteSpending(request.id, share * cpuMs);
        this.accounts.charge(request, share * cpuMs, share * bytesSent);
      }
  }

  private ended(request: OpenRequest, ending: Ending): void {
    const { catalog } = this.database.context;
    const { asking, transaction } = request;
    // A query that asked no node, such as a dashboard's polling, is not recorded.
    if (asking.kind === "query" && !ending.error && !transaction?.job.callCount) return;
    this.accounts.close(request, ending, catalog);
    const record = recordOfRequest(request, catalog, ending);
    const array = ending.batch?.duplicate === false ? catalog.find(asking.subject ?? "") : undefined;
    if (array && transaction && ending.batch) {
      const shares = entryOf(this.shares, transaction, () => this.database.requests.sharesOf(transaction.job.id));
      record.profile = profileOf(transaction, headingOf(array).id, ending.batch, shares.get(request) ?? 1);
    }
    const isWrite = asking.kind !== "query" && (transaction !== undefined || asking.kind === "batch");
    if (!isWrite) keepLatest(this.queries, record, QUERIES_HELD);
    if (isWrite || this.quota[ending.error || record.ms >= SLOW_MS ? "notable" : "plain"]-- > 0)
      this.keep({ ...record, ...this.logbook.stamp(), kind: isWrite ? "write" : "query" });
  }

  /** The `count` oldest open requests and one of each writer's, without those that have only just begun. */
  private openRequests(count: number): RequestRecord[] {
    const { requests, context } = this.database;
    const open = [...requests.open];
    const writing = open.filter(
      ({ asking, transaction }) => asking.kind !== "query" && transaction?.job.ended === false,
    );
    const leaders = [...groupBy(writing, ({ transaction }) => transaction).values()].map(([first]) => first);
    return [...new Set([...open.slice(0, count), ...leaders])]
      .filter(({ ms }) => ms >= SLOW_MS)
      .map((request) => ({ ...recordOfRequest(request, context.catalog), place: this.places.of(request) }));
  }

  private takePulse(isLast: boolean): Pulse {
    const open = this.openRequests(OPEN.listed).map((each) => ({ ...each, text: cut(each.text, OPEN.characters) }));
    const pulse = { kind: "pulse", ...this.logbook.stamp(), ...this.pulses.take(), open } as const;
    this.keep(isLast ? { ...pulse, isLast } : pulse);
    return pulse;
  }

  private takeTrend({ nodes }: Pulse): void {
    const sinceMs = Math.max(this.startDateMs, (this.events.latest("trend")?.dateMs ?? 0) + 1);
    const batches = this.events.between("write", sinceMs).filter(({ profile }) => profile !== undefined);
    this.keep({
      ...{ kind: "trend", ...this.logbook.stamp() },
      nodes: nodes.flatMap(({ id, storedBytes, absence }) => (absence ? [] : { id, storedBytes })),
      arrays: [...groupBy(batches, ({ subject }) => subject ?? "")].map(([name, own]) => {
        return { name, batchMs: medianOf(own, ({ ms }) => ms) };
      }),
    });
  }

  private takeCharges(): void {
    this.keep({ kind: "charges", ...this.logbook.stamp(), ...this.accounts.totals(this.database.context.catalog) });
  }
}
