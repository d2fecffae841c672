import { JOB_KINDS } from "../../shared/wire/protocol/api.ts";
import type { Target } from "../options.ts";
import { print } from "../print.ts";
import { withExistingSession } from "../target.ts";
import { counted, formatTable } from "../terminal.ts";

export function adviseNodes(options: Target & { readonly json?: boolean }): Promise<void> {
  return withExistingSession(options, async (session) => {
    const advice = await session.adviseNodes();
    if (options.json) return print(JSON.stringify(advice, null, 2));
    const { jobs, spanMs, current, advised, reason, sizes } = advice;
    if (advised === null) return print(`no advice: ${reason}. Ask a cluster that has been doing its usual work`);

    const kinds = JOB_KINDS.filter((kind) => jobs[kind] > 0);
    print(
      `recorded over ${(spanMs / 1000).toFixed(1)} s: ${kinds.map((kind) => `${kind} ${jobs[kind]}×`).join(", ")}\n`,
    );
    const rows = sizes.map(({ nodes, meanMs, busyMs, money, keepsUp }) => [
      nodes,
      ...kinds.map((kind) => meanMs[kind] ?? null),
      Number((busyMs / 1000).toFixed(2)),
      Number(money.toPrecision(3)),
      [nodes === current ? "now" : [], nodes === advised ? "advised" : [], keepsUp ? [] : "falls behind"]
        .flat()
        .join(", "),
    ]);
    print(formatTable(["nodes", ...kinds.map((kind) => `${kind}, ms`), "busy, s", "rent", "note"], rows));
    print(`\nrent ${counted(advised, "node")}: ${reason}`);
  });
}
