/**
 * Which schema holds a cluster's catalog: the first in its `search_path`, where PostgreSQL makes new tables.
 *
 * With the path `b, public`, a catalog in `public` is another cluster's, and so it is if `b` does not exist. The
 * exception is the catalog that this coordinator last led, which it made before the first schema existed.
 */
import { fail } from "../../../shared/base/errors.ts";
import type { Logger } from "../../../shared/base/log.ts";
import type { Server } from "./server.ts";

export interface Schema {
  readonly database: string;
  readonly name: string;
  readonly hasCatalog: boolean;
}

/** The first name in a path, but for `$user`, which by default is there whether or not it exists. */
const FIRST_NAMED = /^(?:\s*(?:"\$user"|\$user)\s*(?:,|$))*\s*(?:"((?:[^"]|"")*)"|([^\s,]*))/;

export async function findSchema(server: Server, log: Logger, hasLed: (schema: Schema) => boolean): Promise<Schema> {
  const [{ path, role }] = await server.run<{ path: string; role: string }>(
    "SELECT current_setting('search_path') AS path, current_user AS role",
  );
  const usable = await server.run<Schema>(`
    SELECT current_database() AS database, name,
      EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = name AND tablename = 'arrayview_catalog') AS "hasCatalog"
    FROM unnest(current_schemas(false)) WITH ORDINALITY AS path (name, place) ORDER BY place`);
  const [, quoted, bare] = FIRST_NAMED.exec(path) ?? [];
  const named = quoted?.replaceAll('""', '"') ?? bare.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const first = usable.slice(0, 1).find(({ name }) => name === role || name === named);
  const catalogs = usable.filter(({ hasCatalog }) => hasCatalog);
  const found = catalogs.find(hasLed) ?? catalogs.at(0);
  if (found && found !== first) {
    const advice = `name it in the URL, with options=-csearch_path%3D${found.name}`;
    if (hasLed(found)) {
      log.warn(`going on with the catalog in the schema ${found.name}; a coordinator with a new folder must ${advice}`);
      return found;
    }
    log.info(`the catalog in the schema ${found.name} is taken for another cluster's; if it is this one's, ${advice}`);
  }
  return (
    first ??
    fail(
      "bad_input",
      `cannot use ${server.name}: the first schema of its search_path (${path}) does not exist, or ${role} may not use it`,
    )
  );
}
