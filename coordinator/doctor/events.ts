/** The events from which the doctor reasons. They are stored, so a field that is added must be optional. */

import { z } from "zod";
import type { EventKind, Stamp } from "../../shared/base/events/event-files.ts";
import { BATCH_STEPS } from "../../shared/wire/protocol/api.ts";
import { OUTCOMES, REQUEST_KINDS } from "../../shared/wire/protocol/doctor.ts";
import { COUNTERS } from "../../shared/wire/protocol/vitals.ts";

const AMOUNT = z.number();
const STAMP = { id: z.string(), dateMs: AMOUNT };

/** The counters are what each rose by since the last pulse. */
const PROCESS = z.object({
  id: z.string(),
  counters: z.record(z.enum(COUNTERS), AMOUNT),
  startDateMs: AMOUNT.optional(),
  freeBytes: AMOUNT.optional(),
  totalBytes: AMOUNT.optional(),
  diskWaitMs: AMOUNT,
  /** Set if its writes have failed since the last pulse. */
  diskFault: z.string().optional(),
});

const NODE = PROCESS.extend({
  pid: AMOUNT.optional(),
  /** False once the other nodes go on without this one. */
  isMember: z.boolean(),
  silentMs: AMOUNT,
  /** How the node was lost, if the coordinator has given it up. */
  absence: z.string().optional(),
  pingMs: AMOUNT.optional(),
  stalledMs: AMOUNT,
  damagedRuns: AMOUNT,
  cacheBytes: AMOUNT,
  storedBytes: AMOUNT,
});

/** What a batch that committed was like. */
const PROFILE = z.object({
  version: AMOUNT,
  stepsMs: z.record(z.enum(BATCH_STEPS), AMOUNT),
  nodes: z.array(z.object({ id: z.string(), cpuMs: AMOUNT, work: AMOUNT, bytesSent: AMOUNT })),
  slices: AMOUNT,
  /** The chunks that it changed, and the pairs that its joins found. */
  chunks: AMOUNT,
  pairs: AMOUNT,
  /** The chunk that had the largest share of its work, and the mean rows of the array's others. */
  hottest: z
    .object({ array: z.string(), chunk: AMOUNT, share: AMOUNT, rows: AMOUNT, othersRows: AMOUNT.optional() })
    .optional(),
});

/** Where a request that is open stands. */
const PLACE = z.object({
  at: z.enum(["cluster", "memory", "turn", "client", "nodes", "coordinator"]),
  calls: z.array(z.object({ node: z.string(), method: z.string() })),
  hasTurn: z.boolean(),
  /** The time since the request last showed any progress. */
  idleMs: AMOUNT,
  /** How much of its build or its present join is done, and in what time. */
  progress: z.object({ share: AMOUNT, ms: AMOUNT }).optional(),
});

const REQUEST = z.object({
  request: AMOUNT,
  type: z.enum(REQUEST_KINDS),
  client: z.string(),
  text: z.string(),
  subject: z.string().optional(),
  batchId: z.string().optional(),
  isLoad: z.boolean().optional(),
  /** The names that it needs a turn for. Absent if they are many, or all. */
  claim: z.array(z.string()).optional(),
  /** How many views had to follow its array. */
  views: AMOUNT,
  jobs: z.array(AMOUNT),
  startDateMs: AMOUNT,
  ms: AMOUNT,
  turnMs: AMOUNT,
  clientMs: AMOUNT,
  memoryMs: AMOUNT.default(0),
  cpuMs: AMOUNT,
  rows: AMOUNT,
  rowsScanned: AMOUNT,
  state: z.enum(["running", ...OUTCOMES]),
  error: z.object({ code: z.string(), message: z.string() }).optional(),
  /** The version that a statement other than a batch made. A batch's is in its profile. */
  version: AMOUNT.optional(),
  profile: PROFILE.optional(),
  place: PLACE.optional(),
});

const ACCOUNT = z.object({
  kind: z.enum(["client", "view", "array"]),
  name: z.string(),
  requests: AMOUNT,
  cpuMs: AMOUNT,
  networkBytes: AMOUNT,
  /** For a client: the rows that it has sent to each array, by the array's id. */
  rows: z.record(z.string(), AMOUNT),
});

const EVENT = z.discriminatedUnion("kind", [
  /** The whole cluster, about once a second. */
  z.object({
    ...STAMP,
    kind: z.literal("pulse"),
    spanMs: AMOUNT,
    coordinator: PROCESS,
    nodes: z.array(NODE),
    replicas: AMOUNT,
    /** The requests that have been open the longest, and those on which the nodes spent the most in this span. */
    open: z.array(REQUEST),
    spenders: z.array(z.object({ request: AMOUNT, cpuMs: AMOUNT })),
    /** Set if the coordinator was then stopped. */
    isLast: z.boolean().optional(),
  }),
  REQUEST.extend({ ...STAMP, kind: z.enum(["write", "query"]) }),
  z.object({
    ...STAMP,
    kind: z.literal("log"),
    process: z.string(),
    level: z.enum(["info", "warn", "error"]),
    message: z.string(),
    node: z.string().optional(),
    job: AMOUNT.optional(),
    code: z.string().optional(),
  }),
  z.object({
    ...STAMP,
    kind: z.literal("trend"),
    nodes: z.array(z.object({ id: z.string(), storedBytes: AMOUNT })),
    /** The median of each array's batches since the last trend. */
    arrays: z.array(z.object({ name: z.string(), batchMs: AMOUNT })),
  }),
  z.object({
    ...STAMP,
    kind: z.literal("action"),
    rule: z.string().optional(),
    action: z.string(),
    subject: z.string(),
    request: AMOUNT.optional(),
    outcome: z.string(),
  }),
  /** The accounts are running totals, so only the latest of these events counts. */
  z.object({ ...STAMP, kind: z.literal("charges"), sinceDateMs: AMOUNT, accounts: z.array(ACCOUNT) }),
]);

export type ClusterEvent = z.infer<typeof EVENT>;
export type EventOf<Kind extends EventKind> = ClusterEvent & { readonly kind: Kind };
export type Pulse = EventOf<"pulse">;
export type ProcessPulse = z.infer<typeof PROCESS>;
export type NodePulse = z.infer<typeof NODE>;
export type RequestRecord = z.infer<typeof REQUEST>;
export type Profile = z.infer<typeof PROFILE>;
export type Place = z.infer<typeof PLACE>;
export type Account = z.infer<typeof ACCOUNT>;
export type Action = Omit<EventOf<"action">, "kind" | keyof Stamp>;

/** The events in some lines of a file. A line that a crash or a bad disk has spoilt is left out. */
export function eventsIn(lines: readonly string[]): ClusterEvent[] {
  return lines.flatMap((line) => {
    try {
      return EVENT.parse(JSON.parse(line));
    } catch {
      return [];
    }
  });
}
