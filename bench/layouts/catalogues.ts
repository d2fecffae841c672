import { join } from "node:path";
import { loadFiles } from "../../client/load-files.ts";
import type { Session } from "../../client/session.ts";
import { gaussian } from "../../datasets/dataset.ts";
import { ptf } from "../../datasets/ptf.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { seededRandom } from "../../shared/base/runtime/random.ts";
import { numberColumn } from "../../shared/data/columns/column.ts";
import { SEED } from "../harness/data.ts";

const PTF_ROWS = 3_000_000;

/** An array, and the three columns by which queries filter it. */
export interface Catalogue {
  readonly name: string;
  /** The data file that it needs, if any. */
  readonly file?: string;
  readonly columns: readonly [string, string, string];
  /** `measure` is the queries' select list. `sampling` is a condition that picks about a thousand rows at random. */
  readonly measure: string;
  readonly sampling: string;
  load(session: Session, array: string): Promise<unknown>;
}

export function cataloguesIn(folder: string): Catalogue[] {
  const file = join(folder, "geo/socal_quakes.csv.gz");
  const earthquakes: Catalogue = {
    name: "earthquakes",
    file,
    columns: ["mag", "time", "depth"],
    measure: "COUNT(*), AVG(lat)",
    sampling: "evid % 797 = 0",
    async load(session, array) {
      await session.sql(
        `CREATE ARRAY ${array} <time:timestamp, depth:double, mag:double, evid:int64> [lon:double; lat:double] DUPLICATES`,
      );
      await loadFiles(session, array, [file], {});
    },
  };
  const detections: Catalogue = {
    name: "PTF",
    columns: ["mag", "fwhm", "score"],
    measure: "COUNT(*), AVG(dec)",
    sampling: "(ra + time) % 2999 = 0",
    async load(session, array) {
      const [dataset, random] = [ptf(SEED), seededRandom(SEED)];
      const { columns, length } = dataset.next(PTF_ROWS);
      const more = [() => 2 * Math.exp(0.2 * gaussian(random)), random].map((draw) =>
        numberColumn(new Float64Array(length).map(draw)),
      );
      const fields = [...dataset.fields, ...["fwhm", "score"].map((name) => ({ name, type: "double" }) as const)];
      await session.sql(`CREATE ARRAY ${array} <mag:double, fwhm:double, score:double> [time; ra; dec] DUPLICATES`);
      await session.batch(array, [toArrowStream(fields, { columns: [...columns, ...more], length })]);
    },
  };
  return [earthquakes, detections];
}
