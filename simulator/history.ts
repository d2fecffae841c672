/**
 * The check at the end of a run. Each batch made at most one version, so the model's state at a version is the result
 * of the batches up to it, and every reading at that version must equal that state.
 *
 * Say b0 made version 5, and the answer to b1 was lost. A reading at version 6 cannot be judged until `Clients.inquire`
 * has learned whether b1 committed. If b1 made version 6, the reading must show both batches, each applied once.
 */
import { deepStrictEqual, ok } from "node:assert/strict";
import { applyBatch, type Batch, type Relation, type State } from "./model.ts";

export interface Reading {
  readonly relation: Relation;
  readonly query: string;
  readonly version: number;
  readonly rows: readonly (readonly unknown[])[];
}

/** All that the clients were told. */
export class History {
  /** No request that begins from now on may see an earlier version than this. */
  latest = 0;
  readonly readings: Reading[] = [];
  /** The version that each batch made. */
  readonly versions = new Map<Batch, number>();

  /** Between these versions a statement may have committed whose answer was lost, so no reading can be judged. */
  readonly doubts: { readonly after: number; before: number }[] = [];

  saw(version: number): void {
    this.latest = Math.max(this.latest, version);
  }

  applied(batch: Batch, version: number): void {
    const before = this.versions.get(batch) ?? version;
    ok(before === version, `the batch ${batch.id} made version ${before}, and then version ${version}`);
    this.versions.set(batch, version);
    this.saw(version);
  }

  /** Throws if some reading differs from the model at its version. */
  judge(): void {
    const batches = [...this.versions].sort(([, a], [, b]) => a - b);
    ok(new Set(this.versions.values()).size === batches.length, "two batches made the same version");
    const state: State = { points: [], ledger: [], archive: [], roster: [] };
    const inOrder = (rows: Reading["rows"]): string[] => rows.map((row) => row.join()).sort();
    for (const { relation, query, version, rows } of this.readings.toSorted((a, b) => a.version - b.version)) {
      for (; batches.length > 0 && batches[0][1] <= version; batches.shift()) applyBatch(state, batches[0][0]);
      if (this.doubts.some(({ after, before }) => after < version && version < before)) continue;
      const [got, expected] = [inOrder(rows), inOrder(relation.rows(state))];
      const only = (a: string[], b: string[]): string => a.filter((row) => !b.includes(row)).join(" ") || "none";
      const fault = `${query} at version ${version} gave ${got.length} rows for ${expected.length}`;
      deepStrictEqual(got, expected, `${fault}; wrong: ${only(got, expected)}; lacking: ${only(expected, got)}`);
    }
  }
}
