/** Disks that are full, filling, failing, hung or damaged. */

import { counted, duration, size } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { finding } from "../causes.ts";
import { isOutOfSpace } from "../diagnose.ts";
import type { ProcessPulse } from "../events.ts";
import type { Facts } from "../facts.ts";
import { diskOutlook } from "../forecast/outlooks.ts";
import { FULL_BYTES } from "../model/observe.ts";

/** A disk is nearly full if its free space is below both limits. */
const LOW = { bytes: 2 ** 30, share: 0.05 };
const HUNG_MS = 5000;
/** A disk that is forecast to fill gets a warning only if that is this near, and the history is this long. */
const FORECAST = { aheadMs: 14 * 86_400_000, historyMs: 6 * 3_600_000 };

export function checkDisks(facts: Facts): Finding[] {
  const { pulse } = facts;
  if (!pulse) return [];
  const damaged = pulse.nodes.filter(({ damagedRuns }) => damagedRuns > 0);
  const damage = damaged.map(({ id, damagedRuns }) =>
    finding(
      "error",
      "damaged_file",
      id,
      `${id} cannot read ${counted(damagedRuns, "run")}, and no other node has them`,
    ),
  );
  const faults = [pulse.coordinator, ...pulse.nodes].flatMap(
    (now) => faultOf(facts, now) ?? spaceOf(now) ?? outlookOf(facts, now.id) ?? [],
  );
  return [...damage, ...faults];
}

/** The finding for a disk that is full or nearly full. Undefined if it has room. */
export function spaceOf(disk: Pick<ProcessPulse, "id" | "freeBytes" | "totalBytes">): Finding | undefined {
  const { id, freeBytes = Infinity, totalBytes = 0 } = disk;
  const evidence = `its disk has ${size(freeBytes)} left of ${size(totalBytes)}`;
  if (freeBytes < Math.min(FULL_BYTES, LOW.share * totalBytes)) return finding("error", "disk_full", id, evidence);
  return freeBytes < Math.min(LOW.bytes, LOW.share * totalBytes)
    ? finding("warning", "disk_filling", id, evidence)
    : undefined;
}

function faultOf(facts: Facts, now: ProcessPulse): Finding | undefined {
  const { id, diskWaitMs, freeBytes = 0 } = now;
  if (diskWaitMs >= HUNG_MS)
    return finding("error", "slow_disk", id, `a call to its disk has not returned after ${duration(diskWaitMs)}`);
  const own = facts.recent("pulse").flatMap(({ coordinator, nodes, dateMs }) => {
    const part = [coordinator, ...nodes].find((each) => each.id === id);
    return part ? { ...part, dateMs } : [];
  });
  const fault = own.findLast(({ diskFault }) => diskFault !== undefined);
  if (fault?.diskFault === undefined) return undefined;
  const isFull = isOutOfSpace(fault.diskFault);
  const lastSyncMs = own.findLast(({ counters }) => counters.syncs > 0)?.dateMs ?? -Infinity;
  const hasWritten = facts
    .recent("write")
    .some(({ startDateMs, profile }) => profile && fault.dateMs < startDateMs && startDateMs < lastSyncMs);
  const wasFreed = isFull && (fault.freeBytes ?? Infinity) < FULL_BYTES && freeBytes >= FULL_BYTES;
  const isOver = hasWritten || wasFreed || Math.min(now.startDateMs ?? 0, lastSyncMs) > fault.dateMs;
  if (isOver && spaceOf(now)) return undefined;
  const evidence = `a write failed ${facts.ago(fault.dateMs)}: ${fault.diskFault}`;
  const cause = isFull ? "disk_full" : "disk_failing";
  return isOver
    ? finding("advice", cause, id, `it is well again, but ${evidence}`)
    : finding("error", cause, id, evidence);
}

function outlookOf(facts: Facts, id: string): Finding | undefined {
  const outlook = diskOutlook(facts, id);
  const { historyMs = 0, limitInMs = Infinity } = outlook ?? {};
  if (!outlook || historyMs < FORECAST.historyMs || limitInMs > FORECAST.aheadMs) return undefined;
  return finding("warning", "disk_filling", id, outlook.row.summary);
}
