/** What a query's sort or grouping has no room for on the coordinator. */

import { entryOf } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import type { Job } from "../jobs/index.ts";
import type { Form, Spillable } from "../memory/index.ts";

export const BYTES: Form<Uint8Array> = {
  bytesOf: ({ length }) => length,
  pack: (bytes) => bytes,
  unpack: (data) => new Uint8Array(data),
};

const stashes = new WeakMap<Job, Map<number, Spillable<Uint8Array>>>();

export function stash(id: number, bytes: Uint8Array, job: Job): Promise<void> {
  entryOf(stashes, job, () => new Map()).set(id, job.spillable(bytes, BYTES));
  return job.makeRoom();
}

export async function fetchStashed(id: number, frees: boolean, job: Job): Promise<Uint8Array> {
  const held = must(stashes.get(job)?.get(id), "some stashed bytes");
  const bytes = await held.read(job);
  if (frees && stashes.get(job)?.delete(id)) held.free();
  return bytes;
}
