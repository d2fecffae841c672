import { asArrayViewError } from "../../../shared/base/errors.ts";
import type { Database } from "../../storage/index.ts";
import { settleGrid } from "./rechunk.ts";

const REST_MS = 10_000;

/** Goes on with a change of grid that a crash or a failure broke off after its switch. */
export class GridSettler {
  private restingUntilMs = -Infinity;

  constructor(private readonly database: Database) {}

  review(): void {
    const { database } = this;
    const { catalog, clock, log } = database.context;
    const array = [...catalog.arrays.values()].find(({ isUnsettled }) => isUnsettled);
    const name = array?.name;
    if (!array || name === undefined || !database.definitions.isIdle || clock.now() < this.restingUntilMs) return;
    database.definitions
      .run([name], () => settleGrid(array.id, (work) => database.write(work, [name])))
      .catch((error) => {
        this.restingUntilMs = clock.now() + REST_MS;
        if (!database.members.isStopped)
          log.warn(`${name} has yet to fit its new grid: ${asArrayViewError(error).message}`);
      });
  }
}
