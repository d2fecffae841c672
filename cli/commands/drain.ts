import type { Target } from "../options.ts";
import { withExistingSession } from "../target.ts";
import { print } from "../terminal.ts";

export function drain(id: string, target: Target): Promise<void> {
  return withExistingSession(target, async (session) => {
    await session.drain(id);
    print(`node ${id} holds nothing more, and has been retired`);
  });
}
