/**
 * Ten detections of each object, in the order of time. Each column is a formula of the row's number, which DuckDB can
 * compute too.
 */
import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { upTo } from "../../shared/base/collections.ts";
import { type Column, numberColumn, stringColumn } from "../../shared/data/columns/column.ts";
import type { Field } from "../../shared/data/types.ts";

export const DETECTIONS_EACH = 10;
const ROWS_PER_STREAM = 1_000_000;
const FIELDS: Field[] = [
  ...["ra", "dec", "mag"].map((name): Field => ({ name, type: "double" })),
  ...["id", "object"].map((name): Field => ({ name, type: "int64" })),
  { name: "name", type: "string" },
];

export function nameOf(object: number): string {
  return `ZTF${String(object).padStart(9, "0")}`;
}

export async function loadDetections(session: Session, rows: number, hasNames = true): Promise<void> {
  const objectOf = (id: number): number => (id * 7919) % (rows / DETECTIONS_EACH);
  const formulas = [
    (id: number) => ((objectOf(id) * 104_729) % 359_987) / 1000,
    (id: number) => ((objectOf(id) * 130_003) % 179_989) / 1000 - 90,
    (id: number) => 14 + ((id * 15_485_863) % 8191) / 1024,
    (id: number) => id,
    objectOf,
  ];
  function* streams(): Generator<Uint8Array> {
    for (let from = 0; from < rows; from += ROWS_PER_STREAM) {
      const ids = upTo(Math.min(ROWS_PER_STREAM, rows - from)).map((row) => from + row);
      const columns: Column[] = formulas.map((formula) => numberColumn(new Float64Array(ids.map(formula))));
      if (hasNames) columns.push(stringColumn(ids.map((id) => nameOf(objectOf(id)))));
      yield toArrowStream(FIELDS.slice(0, columns.length), { columns, length: ids.length });
    }
  }
  await session.sql(`CREATE ARRAY detections <mag:double, id:int64, object:int64${hasNames ? ", name:string" : ""}>
    [ra:double=0,360; dec:double=-90,90] DUPLICATES`);
  await session.batch("detections", streams());
}

export function duckDbDetections(rows: number): string {
  return `CREATE TABLE detections AS
    SELECT ((object * 104729) % 359987) / 1000 AS ra, ((object * 130003) % 179989) / 1000 - 90 AS "dec",
      14 + ((id * 15485863) % 8191) / 1024 AS mag, id, object, 'ZTF' || lpad(object::VARCHAR, 9, '0') AS name
    FROM (SELECT range AS id, (range * 7919) % ${rows / DETECTIONS_EACH} AS object FROM range(${rows}))`;
}
