import type { Sentinel } from "../../shared/wire/transport/transport.ts";

/**
 * Tells whether a node that sends no heartbeats is only busy with one long step.
 *
 * A connection that stands is kept up by the node's thread of I/O, but a new one must be admitted by the thread that
 * works. So the two together tell the causes of a silence apart:
 *
 *     the standing one    a new one      the node
 *     answers             must wait      is busy
 *     answers             is admitted    cannot reach us, or has a disk that hangs
 *     is gone                            is dead, frozen or cut off
 */
export class BusyDetector {
  private standing?: Sentinel;
  private fresh?: Sentinel;

  constructor(private readonly connect: () => Sentinel | undefined) {
    this.hear();
  }

  /** To be called with each heartbeat. */
  hear(): void {
    if (this.standing?.isClosed ?? true) this.standing = this.connect();
    this.fresh?.close();
    this.fresh = undefined;
  }

  /** To be asked again and again while the node is silent. */
  isBusy(): boolean {
    if (!this.standing?.isAnswered) return false;
    if (this.fresh?.isClosed ?? true) this.fresh = this.connect();
    return !this.fresh?.isAnswered;
  }

  close(): void {
    this.standing?.close();
    this.fresh?.close();
  }
}
