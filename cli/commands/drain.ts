import type { Target } from "../options.ts";
import { withSession } from "../target.ts";
import { print } from "../terminal.ts";

export function drain(id: string, target: Target): Promise<void> {
  return withSession(target, async (session) => {
    await session.drain(id);
    print(`node ${id} holds nothing more, and has been retired`);
  });
}
