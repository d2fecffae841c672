import { constantColumn } from "../../../../shared/data/columns/column.ts";
import { type Table, withRows } from "../../../../shared/data/columns/table.ts";
import type { Field } from "../../../../shared/data/types.ts";
import { Watch } from "../../../query/index.ts";
import { piecesOf } from "../../pieces.ts";
import { copyOut } from "../copy/copy-out.ts";
import type { CommandOf } from "./commands.ts";
import { sendRows } from "./queries.ts";
import { checkSameTypes } from "./rows.ts";
import type { Session } from "./session.ts";

/** Sends a view's changes until it is cancelled. A row whose `diff` is 0 says that its version is complete. */
export async function subscribe(session: Session, { name, since, format }: CommandOf<"subscribe">): Promise<void> {
  const {
    channel: { outbox },
    coordinator,
    transaction,
    stop,
  } = session;
  await session.endInserts();
  transaction.checkRead([name.text]);
  stop.signal.throwIfAborted();
  const watch = new Watch(coordinator.database, name.text, { since, follow: true });
  const close = (): void => {
    stop.signal.removeEventListener("abort", close);
    watch.close();
  };
  stop.signal.addEventListener("abort", close);
  const fields = (): Field[] => [{ name: "version", type: "int64" }, { name: "diff", type: "int32" }, ...watch.fields];
  const told = fields();
  await copyOut(outbox, told, format, async (writerFor) => {
    await outbox.flush();
    for await (const event of watch.events()) {
      if (format.kind === "binary") checkSameTypes(told, fields());
      const { diff, table } = "commit" in event ? { diff: 0, table: rowOfNulls(watch.fields) } : event;
      const marks = [event.version, diff].map((value) => constantColumn("int64", table.length, value));
      await sendRows(session, piecesOf({ ...table, columns: [...marks, ...table.columns] }), writerFor(fields()));
      await outbox.flush();
    }
  }).finally(close);
}

function rowOfNulls(fields: readonly Field[]): Table {
  return withRows(fields, [fields.map(() => null)]).table;
}
