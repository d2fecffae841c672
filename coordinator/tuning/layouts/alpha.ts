/** Each measurement counts this many times as much as the one after it. */
const FADING = 0.9;
/** The times that are assumed before any measurement, in milliseconds. They weigh as much as measuring `rows` rows. */
const PRIOR = { scanRow: 10e-6, copyRow: 30e-6, copyValue: 15e-6, rows: 50_000 };
/** A reorganisation reads all the data and writes it, so it costs at least two scans. */
const LEAST_ALPHA = 2;

/** A time for each row, from measurements of several sizes. */
class Rate {
  private ms = 0;
  private rows = 0;

  add(ms: number, rows: number): void {
    this.ms = this.ms * FADING + ms;
    this.rows = this.rows * FADING + rows;
  }

  given(priorMs: number): number {
    return (this.ms + priorMs * PRIOR.rows) / (this.rows + PRIOR.rows);
  }
}

/** α for one array: what a reorganisation takes, over what a full scan does. Both are in the time of one node. */
export class Alpha {
  readonly scanning = new Rate();
  readonly copying = new Rate();

  /** `width` gives the number of the array's columns, which can change. */
  constructor(private readonly width: () => number) {}

  get copyMsPerRow(): number {
    return this.copying.given(PRIOR.copyRow + this.width() * PRIOR.copyValue);
  }

  get value(): number {
    return Math.max(LEAST_ALPHA, this.copyMsPerRow / this.scanning.given(PRIOR.scanRow));
  }
}
