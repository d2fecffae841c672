import type { OpenLog } from "../coordinator/catalog/log.ts";
import { ArrayViewError } from "../shared/base/errors.ts";
import type { Life } from "./time.ts";

/**
 * A catalog that several coordinators share, as in PostgreSQL, but with no lease: the coordinator that opens it takes
 * over at once, and the earlier leader finds out only at its next call.
 */
export class SharedLog {
  private readonly commits: string[] = [];
  private leader?: Life;

  openFor(life: Life): OpenLog {
    return async (replay) => {
      await life.sleep(1);
      this.leader = life;
      for (const commit of this.commits) replay(JSON.parse(commit));
      let failure: ArrayViewError | undefined;
      const asLeader = async (effect?: () => void): Promise<void> => {
        await life.sleep(1);
        if (this.leader !== life)
          throw (failure = new ArrayViewError("unavailable", "another coordinator has taken over"));
        effect?.();
        await life.sleep(1);
      };
      return {
        append: (commit) => asLeader(() => this.commits.push(JSON.stringify(commit))),
        confirm: () => asLeader(),
        get failure() {
          return failure;
        },
        compact: async () => undefined,
        close: async () => undefined,
      };
    };
  }
}
