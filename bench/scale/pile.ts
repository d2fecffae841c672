import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { upTo } from "../../shared/base/collections.ts";
import { tableOfRows } from "../../shared/data/columns/table.ts";
import type { Field } from "../../shared/data/types.ts";
import { onCluster, peakBytesOf } from "../harness/cluster.ts";
import { type Findings, type Line, target } from "../harness/report.ts";
import { expectRows } from "../harness/steps.ts";
import { timed } from "../harness/timing.ts";
import type { Options } from "./options.ts";

const MOST_MS = 10_000;
/** 100,000 rows make ten billion pairs, so this is a tenth of a byte for each. */
const MOST_BYTES = 1e9;

const FIELDS = ["ra", "dec", "id", "mag"].map((name): Field => ({ name, type: name === "id" ? "int64" : "double" }));
const CREATE_ARRAY = "CREATE ARRAY pile <id:int64, mag:double> [ra:double=0,360; dec:double=-90,90] KEY (id)";
const CREATE_VIEW = `CREATE ARRAY VIEW seen AS SELECT a.id, COUNT(*) AS cnt, MAX(b.mag) AS faintest
  FROM pile a SIMILARITY JOIN pile b ON a.ra = b.ra AND a.dec = b.dec WITH SHAPE SPHERE(1.5 arcsec) GROUP BY a.id`;
/** Each of these should equal the number of rows. */
const TOTALS = "SELECT COUNT(*), MIN(cnt), MAX(cnt), MIN(faintest), MAX(faintest) FROM seen";

type Step = (session: Session) => Promise<unknown>;

/** Rows at one position, each of which matches all the others. */
export async function pile(options: Options): Promise<Findings> {
  const rows = upTo(options.pileRows).map((row) => [150, 20, row + 1, row + 1]);
  const types = FIELDS.map(({ type }) => type);
  const bytes = toArrowStream(FIELDS, tableOfRows(types, rows));
  const load: Step = (session) => session.batch("pile", [bytes]);
  const build: Step = (session) => session.sql(CREATE_VIEW);
  return {
    title: `${options.pileRows} rows at one position, with a view of COUNT and MAX`,
    columns: ["", "seconds", "largest process, MB"],
    rows: [
      await attempt("building the view", load, build, options),
      await attempt("a batch into the view", build, load, options),
    ],
  };
}

function attempt(name: string, prepare: Step, work: Step, { pileRows, limitSeconds }: Options): Promise<Line> {
  return onCluster(async (session, cluster) => {
    await session.sql(CREATE_ARRAY);
    await prepare(session);
    const ms = await Promise.race([timed(() => work(session)), sleep(1000 * limitSeconds, undefined, { ref: false })]);
    const peakBytes = Math.max(...(await peakBytesOf(cluster)));
    const mostMs = Math.min(1000 * limitSeconds, MOST_MS);
    target(!(peakBytes > MOST_BYTES), `at one position, ${name} needs more than 1 GB`);
    target(ms !== undefined && ms <= MOST_MS, `at one position, ${name} is not done within ${mostMs / 1000} s`);
    if (ms !== undefined) await expectRows(session, TOTALS, [Array(5).fill(pileRows)]);
    return [name, ms === undefined ? `over ${limitSeconds}` : ms / 1000, peakBytes / 1e6];
  });
}
