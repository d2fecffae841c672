import { ok } from "node:assert/strict";
import type { Coordinator } from "../coordinator/server/coordinator.ts";
import { toSqlResult } from "../coordinator/server/http/results.ts";
import { ClientTransaction } from "../coordinator/server/postgres/session/transaction.ts";
import { SqlText } from "../coordinator/sql/index.ts";
import { hasCode } from "../shared/base/errors.ts";
import type { SqlResult } from "../shared/wire/protocol/api.ts";
import { blocksOf, type Clients, MODES } from "./clients.ts";
import type { SimulatedCluster } from "./cluster.ts";
import type { Relation } from "./model.ts";

/**
 * What a client of PostgreSQL's protocol does between `BEGIN` and its end: it reads at one version over a long time,
 * inserts, takes some rows back, and commits or rolls back. Its batch has an id only so that its fate can be asked.
 */
export async function transact(cluster: SimulatedCluster, clients: Clients): Promise<void> {
  const { dice } = cluster;
  const batch = clients.newBatch(clients.randomContent(dice.pick(["ledger", "archive"])));
  const running = cluster.insist(async (coordinator, life) => {
    const transaction = new ClientTransaction(coordinator, "simulator");
    try {
      const versions = new Set<number>();
      for (const relation of dice.times(3, () => dice.pick(clients.relations))) {
        const { rows, version } = await readIn(transaction, coordinator, relation);
        clients.history.readings.push({ relation, query: `${relation.name} in a transaction`, version, rows });
        ok(versions.add(version).size === 1, `one transaction read the versions ${[...versions]}`);
        await life.sleep(dice.pick([0, 100, 3000]));
      }
      const [array, mode] = [coordinator.catalog.writable(batch.array), MODES[batch.array]];
      await transaction.add(array, mode, blocksOf(batch.changes, life));
      await transaction.checkRows();
      const { mark } = transaction;
      await transaction.add(array, mode, blocksOf(clients.randomContent(batch.array).changes, life, 5));
      transaction.cutBackTo(mark);
      return dice.chance(0.8) ? await transaction.commit({ id: batch.id }) : undefined;
    } finally {
      transaction.close();
    }
  });
  // The loss of a node ends its version, and a change of a column its rows.
  const result = await running.catch((error) =>
    hasCode(error, "conflict") && /transaction/.test(error.message) ? undefined : Promise.reject(error),
  );
  if (result) clients.acknowledged(batch, result);
}

async function readIn(
  transaction: ClientTransaction,
  coordinator: Coordinator,
  { name, columns }: Relation,
): Promise<SqlResult> {
  const sql = new SqlText(`SELECT ${columns} FROM ${name}`);
  const at = await transaction.reader();
  const [statement] = await coordinator.parse(
    sql,
    coordinator.database.context.memory.shareFor({ isAlive: false }),
    {},
  );
  const answer = await coordinator.run(statement, await coordinator.bindingFor([statement], sql, [], at), {}, at);
  return coordinator.consume(answer, toSqlResult);
}
