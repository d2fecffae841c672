import { keepLatest } from "../../../shared/base/collections.ts";
import type { Clock } from "../../../shared/base/runtime/clock.ts";

const GAPS_KEPT = 16;

/** The gaps in the work that clients wait for, and how long the present one is likely to last. */
export class Gaps {
  private running = 0;
  private sinceMs: number;
  private readonly recentMs: number[] = [];

  constructor(
    private readonly clock: Clock,
    /** Called when a gap ends, with true, and when one begins, with false. */
    private readonly onChange: (isBusy: boolean) => void,
  ) {
    this.sinceMs = clock.now();
  }

  /** Marks the cluster as busy until the matching `end`. */
  begin(): void {
    if (this.running++ > 0) return;
    keepLatest(this.recentMs, this.clock.now() - this.sinceMs, GAPS_KEPT);
    this.onChange(true);
  }

  end(): void {
    if (--this.running > 0) return;
    this.sinceMs = this.clock.now();
    this.onChange(false);
  }

  /**
   * The expected rest of the present gap. Of the recent gaps that lasted at least this long, three in four lasted that
   * much longer. If there are too few of those, the gap is taken to be half over.
   */
  get leftMs(): number {
    if (this.running > 0) return 0;
    const soFarMs = this.clock.now() - this.sinceMs;
    const longer = this.recentMs.filter((ms) => ms > soFarMs).sort((a, b) => a - b);
    return longer.length > 1 ? longer[longer.length >> 2] - soFarMs : soFarMs;
  }
}
