import { fail } from "../shared/base/errors.ts";
import { numberColumn } from "../shared/data/columns/column.ts";
import { KeyTable } from "../shared/data/columns/key-table.ts";
import { numbersOf } from "../shared/data/columns/table.ts";

const MOST_DRAWS_PER_CELL = 1000;

/** Draws cells, each named by one number, and never gives the same one twice. */
export class DistinctCells {
  private readonly given = new KeyTable();

  take(count: number, draw: () => number): Float64Array {
    const start = this.given.size;
    for (let draws = 0; this.given.size < start + count; ) {
      const length = start + count - this.given.size;
      draws += length;
      if (draws > MOST_DRAWS_PER_CELL * count)
        fail("limit", "the patch is too full for that many more distinct cells; ask for fewer rows");
      this.given.intern({ columns: [numberColumn(Float64Array.from({ length }, draw))], length });
    }
    return this.given.size > 0 ? numbersOf(this.given.keys, 0).slice(start) : new Float64Array(0);
  }
}
