/**
 * Whatever it is given, a decoder answers or refuses: no `internal` error, no other exception, and no hang.
 * `SEEDS=100-200 npx vitest run test/fuzz -t bodies` runs more of one kind, and `SEEDS=17` replays one.
 */
import { describe } from "vitest";

describe.each(["statements", "large-sql", "bodies", "messages", "stored-files", "backups", "postgres"])(
  "%s",
  async (kind) => {
    await import(`./fuzz/${kind}.ts`);
  },
);
