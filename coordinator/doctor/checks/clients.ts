/** Batches that wait for rows or for memory, and transactions that clients have left open. */

import { groupBy } from "../../../shared/base/collections.ts";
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
  return [...groupBy(stalled, ({ client }) => client).values()].map(([batch, ...others]) => {
    const evidence = `${nameOf(batch)} has waited ${roughDuration(batch.clientMs)} for rows from ${batch.client}${alsoOf(others)}`;
    return finding("warning", "slow_client", subjectOf(batch), evidence, about(batch));
  });
}

export function checkUploads({ open }: Facts): Finding[] {
  const [first, ...others] = open.filter((request) => isStuckAt(request, "memory"));
  if (!first) return [];
  const holder = open.find(({ type, place }) => type === "batch" && place?.at !== "memory") ?? first;
  const evidence =
    `${nameOf(first)} has waited ${roughDuration(first.memoryMs)} for memory${alsoOf(others)}; ` +
    `the oldest that holds some is ${nameOf(holder)}, of ${holder.client}`;
  return [finding("warning", "too_many_uploads", "coordinator", evidence, about(holder))];
}

function alsoOf({ length }: readonly unknown[]): string {
  return length > 0 ? `, and ${counted(length, "other")} with it` : "";
}

/** A coordinator that is down has no transactions: they ended with it. */
export function checkTransactions({ live, catalog, dateMs }: Facts): Finding[] {
  return (live?.transactions() ?? []).flatMap(({ client, held, read }) => {
    const isOld = (sinceDateMs: number): boolean => dateMs - sinceDateMs >= LEFT_OPEN_MS;
    const lasted = (sinceDateMs: number): string => roughDuration(dateMs - sinceDateMs);
    if (held && isOld(held.dateMs)) {
      const evidence = `a connection has held rows for ${held.array} for ${lasted(held.dateMs)}, with no commit`;
      return finding("warning", "open_transaction", client, evidence, { client });
    }
    if (!read || !isOld(read.dateMs) || read.version === catalog.version) return [];
    const evidence = `a connection has read version ${read.version} for ${lasted(read.dateMs)}, and the latest is ${catalog.version}`;
    return finding("advice", "open_transaction", client, evidence, { client });
  });
}
