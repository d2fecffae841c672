import { expect } from "vitest";
import { batchAfter } from "../../coordinator/query/watch/sources.ts";
import { Watch } from "../../coordinator/query/watch/watch.ts";
import { jsonRows } from "../../formats/result-writers.ts";

/** Keeps its own copy of a view from the view's changes, and checks that they are net, and in order. */
export class Follower {
  #counts = new Map();

  /** `rows` are the view's at `since`. */
  constructor(coordinator, name, since = 0, rows = []) {
    Object.assign(this, { coordinator, name, version: since, view: coordinator.catalog.get(name).view });
    this.watch = new Watch(coordinator.database, name, { since, follow: true });
    this.events = this.watch.events();
    for (const row of rows) this.#add(JSON.stringify(row), 1);
  }

  get rows() {
    return [...this.#counts].flatMap(([row, count]) => Array.from({ length: count }, () => JSON.parse(row)));
  }

  async catchUp() {
    while (this.version === 0 || batchAfter(this.version, this.view, this.coordinator.catalog))
      await this.takeVersion();
    return this.rows;
  }

  async takeVersion() {
    const lost = new Set();
    for (let lastDiff = -1; ; ) {
      const { version, diff, table, commit } = (await this.events.next()).value;
      expect(version).toBeGreaterThan(this.version);
      if (commit) return Object.assign(this, { version });
      expect(diff).toBeGreaterThanOrEqual(lastDiff);
      lastDiff = diff;
      for (const row of jsonRows(this.watch.fields, table).map((each) => JSON.stringify(each))) {
        if (diff < 0) lost.add(row);
        else expect(lost.has(row), `${row} is both lost and gained`).toBe(false);
        this.#add(row, diff);
      }
    }
  }

  #add(row, diff) {
    this.#counts.set(row, (this.#counts.get(row) ?? 0) + diff);
    expect(this.#counts.get(row), `${row} is lost, but was not there`).toBeGreaterThanOrEqual(0);
  }
}
