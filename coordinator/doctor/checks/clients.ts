/** Batches that wait for rows or for memory, and transactions that clients have left open. */

import { counted, roughDuration } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { about, finding } from "../causes.ts";
import { type Facts, nameOf } from "../facts.ts";
import { isStuckAt } from "../questions/progress.ts";
import { subjectOf } from "./failures.ts";

/** A client has stalled only if it has taken this share of its batch's time. */
const STALLED_SHARE = 0.9;
/** A transaction counts as left open once it has read an old version, or added nothing to its rows, for this long. */
const LEFT_OPEN_MS = 60_000;

/** A batch whose client has stalled holds no turn, but its rows take room, and its views are late. */
export function checkClients({ open }: Facts): Finding[] {
  const stalled = open.filter(
    (each) => each.type === "batch" && isStuckAt(each, "client") && each.clientMs >= STALLED_SHARE * each.ms,
  );
  return stalled.map((batch) => {
    const evidence = `${nameOf(batch)} has waited ${roughDuration(batch.clientMs)} for rows from ${batch.client}`;
    return finding("warning", "slow_client", subjectOf(batch), evidence, about(batch));
  });
}

export function checkUploads({ open }: Facts): Finding[] {
  const waiting = open.filter((request) => isStuckAt(request, "memory"));
  const first = waiting.at(0);
  if (!first) return [];
  const others = waiting.length > 1 ? `, and ${counted(waiting.length - 1, "other")} after it` : "";
  const evidence = `${nameOf(first)} has waited ${roughDuration(first.memoryMs)} for memory${others}`;
  return [finding("warning", "too_many_uploads", "coordinator", evidence, about(first))];
}

/** A coordinator that is down has no transactions: they ended with it. */
export function checkTransactions({ live, catalog, dateMs }: Facts): Finding[] {
  return (live?.transactions() ?? []).flatMap(({ client, held, read }) => {
    const isOld = (sinceDateMs: number): boolean => dateMs - sinceDateMs >= LEFT_OPEN_MS;
    const lasted = (sinceDateMs: number): string => roughDuration(dateMs - sinceDateMs);
    if (held && isOld(held.dateMs)) {
      const evidence = `it has held rows for ${held.array} for ${lasted(held.dateMs)}, with no commit`;
      return finding("warning", "open_transaction", client, evidence, { client });
    }
    if (!read || !isOld(read.dateMs) || read.version === catalog.version) return [];
    const evidence = `it has read version ${read.version} for ${lasted(read.dateMs)}, and the latest is ${catalog.version}`;
    return finding("advice", "open_transaction", client, evidence, { client });
  });
}
