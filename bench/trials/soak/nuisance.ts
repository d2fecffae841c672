import type { Session } from "../../../client/session.ts";
import { asArrayViewError } from "../../../shared/base/errors.ts";
import { target } from "../../harness/report.ts";
import { PATIENCE_MS } from "../../harness/trial.ts";
import { sendBatch } from "../load.ts";
import { type Churn, SELF_JOIN } from "./churn.ts";

const SLOW_QUERY = `SELECT SUM(a.v * b.v) FROM ${SELF_JOIN} WITH SHAPE L2(5)`;
const CANCEL_MS = 50;

/** Sends batches that must be refused and queries that are cancelled, since leaks are likeliest on those paths. */
export class Nuisance {
  refused = 0;
  cancelled = 0;

  constructor(
    private readonly session: Session,
    private readonly churn: Churn,
  ) {}

  async strike(): Promise<void> {
    const { session } = this;
    const wanted = this.refused % 2 === 0 ? "conflict" : "bad_input";
    const sent = sendBatch(session, this.churn.doomedBatch(wanted), "doomed", AbortSignal.timeout(PATIENCE_MS));
    const got = await sent.then(
      () => "success",
      (error) => asArrayViewError(error).code,
    );
    target(got === wanted, `a batch that should fail with ${wanted} ended in ${got}`);
    this.refused++;
    const signal = AbortSignal.timeout(CANCEL_MS);
    await session.sql(SLOW_QUERY, [], signal).catch((error) => {
      if (!signal.aborted) throw error;
      this.cancelled++;
    });
  }
}
