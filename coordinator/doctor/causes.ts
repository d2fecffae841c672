import type { Category, Diagnosis, Finding, Severity } from "../../shared/wire/protocol/doctor.ts";
import type { RequestRecord } from "./events.ts";

interface Cause {
  readonly category: Category;
  readonly explanation: string;
  readonly fix: string;
}

/** Every cause that the doctor can name. `docs/doctor.md` lists them for users. */
export const CAUSES = {
  tiny_chunks: {
    category: "configuration",
    explanation: "The array's chunks hold so few rows that keeping track of them takes longer than working on them.",
    fix: "Rechunk the array, with ALTER ARRAY … RECHUNK AUTO, after raising chunk.max_rows if that is low.",
  },
  tiny_slices: {
    category: "configuration",
    explanation: "Batches are cut into many short slices, and each takes a round of messages and merges.",
    fix: "Raise batch.slice_rows.",
  },
  fixed_placement: {
    category: "configuration",
    explanation: "Joins run where the chunks happen to lie, so one node does most of the work while the others wait.",
    fix: "Let the planner move work, with maintenance.strategy = 'reassign'.",
  },
  wrong_node_count: {
    category: "configuration",
    explanation: "The recorded work would be better served by another number of nodes.",
    fix: 'Add nodes, or drain some. "arrayview advise nodes" compares the sizes.',
  },
  over_limit: {
    category: "configuration",
    explanation: "The request asks for more than a stated limit allows.",
    fix: "Do as the error says: ask for less, or raise the limit that it names.",
  },
  view_too_large: {
    category: "configuration",
    explanation: "A view would store more rows than view.max_rows allows.",
    fix: "Aggregate its pairs, narrow its shape, or raise view.max_rows.",
  },
  too_few_nodes: {
    category: "configuration",
    explanation: "Fewer nodes are up than there must be copies of each chunk, so batches are refused.",
    fix: "Start another node, or lower cluster.replicas.",
  },
  cluster_stopped: {
    category: "deployment",
    explanation: "The cluster was stopped in good order, and does not run now.",
    fix: 'Start it with "arrayview up", once any errors are mended.',
  },
  coordinator_down: {
    category: "deployment",
    explanation:
      "The coordinator ended without being stopped, or does not answer. No batch that it acknowledged is lost.",
    fix: "See that its machine runs and can be reached. Kill the process if it is still there, and start it again.",
  },
  coordinator_restarted: {
    category: "deployment",
    explanation:
      "The coordinator died and was started again. Requests that were under way failed, and none was half applied.",
    fix: "Send those again. If it was killed, look in the system's log for a lack of memory.",
  },
  node_unresponsive: {
    category: "deployment",
    explanation: "The node sends no heartbeats: its process is frozen or gone, or its machine is off or cut off.",
    fix: "See that its machine runs and can be reached. Kill the process if it is still there, and start it again on its folder.",
  },
  node_restarted: {
    category: "deployment",
    explanation: "The node ended and was started again, so the work under way had to begin again.",
    fix: "If it was killed, look in the system's log for a lack of memory, and leave room for --memory on its machine.",
  },
  node_refused: {
    category: "deployment",
    explanation:
      "The node runs on a folder that is empty, or is not this cluster's, so the coordinator will not have it.",
    fix: 'Mount its volume or correct its --dir, and start it again. If "arrayview up" runs it, restart that.',
  },
  network_cut: {
    category: "deployment",
    explanation: "The coordinator hears the nodes, but they cannot reach each other.",
    fix: "Check the firewalls between the nodes, and each one's --listen and --advertise.",
  },
  disk_full: {
    category: "resource",
    explanation: "A disk takes no more bytes, so batches that write to it fail. Nothing stored is lost.",
    fix: "Free space on it, or give it a larger volume. Dropping data needs a little room too, so free other files first.",
  },
  disk_filling: {
    category: "resource",
    explanation: "A disk will soon be full.",
    fix: "Free space on it, give it a larger volume, or add a node.",
  },
  disk_failing: {
    category: "resource",
    explanation: "A disk has room, but refuses writes: it is faulty, or has been made read-only.",
    fix: "Look in the system's log. Mend or remount the disk, and then restart the process.",
  },
  slow_disk: {
    category: "resource",
    explanation: "A disk is slow to make writes durable, and every batch waits for that.",
    fix: "Look for other users of the disk, or move the folder to a faster one.",
  },
  slow_node: {
    category: "resource",
    explanation: "A node gets far less of a processor than it asks for, and every batch waits for it.",
    fix: "Look for other programs on its machine, or for a limit on its processor time.",
  },
  slow_network: {
    category: "resource",
    explanation: "Messages to and from a node take long, even when it has nothing to do.",
    fix: "Check the network to it, and keep the cluster's machines close together.",
  },
  cache_thrashing: {
    category: "resource",
    explanation: "A node's work needs more chunks than its memory holds, so it reads them from disk again and again.",
    fix: "Raise --memory, add nodes, or send batches that each keep to one region.",
  },
  out_of_memory: {
    category: "resource",
    explanation: "One step of the work needs more memory than a process has.",
    fix: "Do as the error says, or raise --memory.",
  },
  too_many_uploads: {
    category: "resource",
    explanation:
      "The batches that are on their way hold all the memory that the coordinator has for them, so further ones are not read.",
    fix: "Stop any client that stalls, send fewer large batches at once, or raise --memory.",
  },
  late_view: {
    category: "resource",
    explanation: "A batch takes longer to reach a view than its freshness target allows.",
    fix: 'Ask "arrayview doctor why" about the batch. Send smaller batches, or relax the target.',
  },
  bad_rows: {
    category: "data",
    explanation: "The request holds a value or a row that does not fit.",
    fix: "Mend the place that the error names. A batch can leave bad rows out, with --on-error skip.",
  },
  conflict: {
    category: "data",
    explanation: "The request clashes with what is there: a row, a batch id, a name, or a view that depends on it.",
    fix: "Leave that row out, or load with --mode upsert or ignore.",
  },
  damaged_file: {
    category: "data",
    explanation: "A stored file is missing or fails its checksum.",
    fix: "Put the file back and restart its process, or restore a backup. Check the disk. A node mends its own files if another has copies.",
  },
  hot_chunk: {
    category: "data",
    explanation: "Most of the work falls on one chunk, which is far larger or denser than the rest.",
    fix: "Rechunk the array, with ALTER ARRAY … RECHUNK AUTO.",
  },
  denser_data: {
    category: "data",
    explanation: "The rows have many more neighbours than those of earlier batches, so the joins find more pairs.",
    fix: "Look for rows that are repeated or badly placed. If they are right, narrow the view's shape or add nodes.",
  },
  bad_sql: {
    category: "application",
    explanation: "The statement is wrong.",
    fix: "Mend the place that the error names.",
  },
  swapped_axes: {
    category: "application",
    explanation: "By its columns' names, a view's sphere takes a latitude for a longitude, so its distances are wrong.",
    fix: "Write it again with the longitude first, with CREATE OR REPLACE ARRAY VIEW. SHOW VIEWS has its SQL.",
  },
  view_not_upgraded: {
    category: "application",
    explanation: "An upgrade has yet to build the view again, so it cannot be read. If that failed, the log says why.",
    fix: "Mend the cause and start the cluster again, or replace the view with CREATE OR REPLACE ARRAY VIEW.",
  },
  not_found: {
    category: "application",
    explanation: "The request names something that does not exist, or no longer does.",
    fix: "Check the name, with SHOW ARRAYS and SHOW VIEWS.",
  },
  rogue_query: {
    category: "application",
    explanation: "One query takes most of the nodes' processor time, and all other work has to share the rest.",
    fix: "Stop its client, or narrow its shape. CREATE RULE rogues WHEN cause = 'rogue_query' THEN CANCEL stops it, and any later one.",
  },
  slow_client: {
    category: "application",
    explanation:
      "A client is slow to send the rest of its batch, or broke off. None of a batch is stored before all has come.",
    fix: "Mend or stop that client. Have it gather a batch before it begins to send.",
  },
  open_transaction: {
    category: "application",
    explanation:
      "A client has left a transaction open. Its inserts are not stored, its reads see no new batch, and what those replace stays on disk.",
    fix: "Have it commit or roll back. psycopg and SQLAlchemy begin a transaction by themselves, unless they are told autocommit.",
  },
  unknown: {
    category: "unknown",
    explanation: "It is like none of the faults that the doctor knows.",
    fix: 'Read "arrayview doctor events" around that time.',
  },
} as const satisfies Record<string, Cause>;

export type CauseName = keyof typeof CAUSES;

export function isCause(name: string): name is CauseName {
  return Object.hasOwn(CAUSES, name);
}

export function diagnosisOf(cause: CauseName, confidence = 1): Diagnosis & { readonly cause: CauseName } {
  return { cause, ...CAUSES[cause], confidence };
}

export function finding(
  severity: Severity,
  cause: CauseName,
  subject: string,
  evidence: string,
  more: Partial<Finding> = {},
): Finding {
  const blank = { request: null, client: null, gain: null, risk: null, statement: null };
  const { category, explanation, fix } = CAUSES[cause];
  return { severity, cause, subject, evidence, fix, explanation, category, confidence: 1, ...blank, ...more };
}

/** The fields that tie a finding to a request. */
export function about({ request, client }: RequestRecord): Partial<Finding> {
  return { request, client };
}
