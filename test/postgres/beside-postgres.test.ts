/** The same messages go to arrayview and to PostgreSQL, and must get the same answers. */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { seeds } from "../fuzz/support.ts";
import { Dice } from "../support/dice.ts";
import { POSTGRES_PROGRAMS, TestPostgres } from "../support/postgres.ts";
import { clientOf, outlineOf, rawClient, send, started } from "./support.ts";

const TABLE = `CREATE TABLE t (id BIGINT PRIMARY KEY, small INT4, wide FLOAT, narrow REAL, s TEXT, ok BOOL NOT NULL, day DATE, at TIMESTAMPTZ)`;
const ROWS = String.raw`INSERT INTO t VALUES (1, -7, 0.1, 0.1, E'a\tb\\ "c",\r\n é😀', TRUE, '2024-02-29', '2024-02-29 23:59:59.000010+00'),
  (-9223372036854775807, NULL, 'NaN', '-Infinity', '', FALSE, '0001-01-01', '1600-01-01 00:00:00.5+00'),
  (9007199254740993, 2147483647, -1.5e300, NULL, '\.', TRUE, '9999-12-31', '1969-12-31 23:59:59.999999+00'),
  (-4294967297, 0, 1, 1, NULL, TRUE, NULL, NULL)`;

describe.skipIf(!POSTGRES_PROGRAMS)("beside PostgreSQL", () => {
  let postgres;
  beforeAll(async () => (postgres = await TestPostgres.create(() => ({ timezone: "UTC" }))));
  afterAll(() => postgres.remove());

  /** A client of each, with the same table. `raws` speak over a second connection to each. */
  async function both() {
    const { db, port } = await started();
    const name = await postgres.newDatabase();
    await postgres.query("postgres", `CREATE DATABASE ${name}_utf8 ENCODING 'UTF8' TEMPLATE template0`);
    const url = postgres.url(`${name}_utf8`);
    const [theirs, spare] = [await clientOf(url), await clientOf(url)];
    const clients = [db, theirs];
    for (const client of clients) await client.query(`${TABLE}; ${ROWS}`);
    const socket = spare.connection.stream.removeAllListeners("data");
    return { clients, raws: [await rawClient(port), await rawClient(0, { starts: false, socket })] };
  }

  async function expectSame(pair, ask, what) {
    expect(await ask(pair[0]), what).toEqual(await ask(pair[1]));
  }

  const bodiesOf = (answers) =>
    answers.filter(({ kind }) => "DdCE".includes(kind)).map(({ body }) => body.toString("latin1"));

  test("each fault has the same SQLSTATE", async () => {
    const { clients } = await both();
    for (const client of clients) await client.query("CREATE VIEW v AS SELECT id FROM t");
    const faults =
      `SELEC 1; SELECT FROM WHERE; SELECT 'open; SELECT * FROM nothing; SELECT x.id FROM t; SELECT nope FROM t;
      SELECT id FROM t a, t b; SELECT 1 FROM t, t; SELECT nope(1); SELECT LOWER(id) FROM t; SELECT id = day FROM t; SELECT s, COUNT(*) FROM t;
      SELECT 1 FROM t WHERE COUNT(*) > 1; SELECT 1 FROM t WHERE id; SELECT COALESCE(id, day) FROM t; SELECT day::bigint FROM t; SELECT 1::nope;
      SELECT 1 / 0; SELECT id % (id - id) FROM t; SELECT id * id FROM t; SELECT id::int4 FROM t; SELECT 'x'::bigint; SELECT s::float FROM t WHERE id = 1;
      SELECT 'x'::date; SELECT SQRT(-1); SELECT LN(0); SELECT (SELECT id FROM t); SELECT 'a' ~ '('; SELECT 'nothing'::regclass; SELECT $1;
      INSERT INTO t (id, ok) VALUES (1, TRUE); INSERT INTO t (id, ok) VALUES (5, TRUE), (5, TRUE); INSERT INTO t (id, ok) VALUES (5, NULL);
      INSERT INTO t (id) VALUES (5); INSERT INTO t (id, ok) VALUES ('x', TRUE); INSERT INTO t (id, ok) VALUES (5, 'perhaps');
      INSERT INTO t (id, ok, small) VALUES (5, TRUE, 3000000000); INSERT INTO t (nope) VALUES (1); INSERT INTO t (id, id) VALUES (1, 1);
      INSERT INTO t (id, ok) VALUES (1); INSERT INTO nothing VALUES (1); UPDATE t SET nope = 1; UPDATE t SET ok = NULL; UPDATE t SET id = 1;
      UPDATE t SET day = id; CREATE TABLE t (a BIGINT); CREATE TABLE u (a BIGINT, a BIGINT); CREATE TABLE u (a nope); DROP TABLE nothing;
      DROP TABLE t; DROP VIEW t; DROP INDEX nothing; ALTER TABLE t ADD COLUMN s TEXT; ALTER TABLE t DROP COLUMN nope; SET nope = 1; SHOW nope;
      SAVEPOINT a; FETCH 1 FROM nothing; DEALLOCATE nothing; COPY nothing TO STDOUT`.split(/;\s*/);
    const statesOf = async (client) => {
      const states = [];
      for (const sql of faults) states.push(`${await client.state(sql)} ${sql}`);
      return states;
    };
    await expectSame(clients, statesOf);
  });

  test("values are the same as text and as binary, and come back the same as parameters", async () => {
    const { raws } = await both();
    const select =
      "SELECT *, at - TIMESTAMPTZ '1970-01-03 12:00:00+00', ARRAY[id, NULL], ARRAY[s], ARRAY[day] FROM t ORDER BY id";
    const types = "bigint int4 float real text bool date timestamptz interval bigint[] text[] date[]".split(" ");
    for (const format of [0, 1]) {
      const rows = async ({ ask }, sql = select, values = []) =>
        bodiesOf(
          await ask(
            send.parse(sql),
            send.bind(values, { formats: [format], results: [format] }),
            send.execute(),
            send.sync,
          ),
        );
      await expectSame(raws, rows);
      for (const row of (await rows(raws[1])).slice(0, -1).map((text) => Buffer.from(text, "latin1"))) {
        const values = [];
        for (let at = 2; at < row.length; at += 4 + Math.max(0, row.readInt32BE(at)))
          values.push(row.readInt32BE(at) < 0 ? null : row.subarray(at + 4, at + 4 + row.readInt32BE(at)));
        await expectSame(raws, (raw) => rows(raw, `SELECT ${types.map((type, i) => `$${i + 1}::${type}`)}`, values));
      }
    }
  });

  const FORMATS = [
    "",
    "CSV HEADER",
    "(FORMAT binary)",
    "(DELIMITER '-', NULL 'nil')",
    "(FORMAT csv, DELIMITER ';', QUOTE '''', ESCAPE '\\', NULL '1')",
  ];

  test("COPY writes the same bytes in each format, and reads them back in any pieces", async () => {
    const { raws } = await both();
    for (const format of FORMATS) {
      const copied = async ({ ask }) =>
        bodiesOf(await ask(send.query(`COPY (SELECT * FROM t ORDER BY id) TO STDOUT ${format}`)));
      const before = await copied(raws[1]);
      expect(await copied(raws[0]), format).toEqual(before);
      const bytes = [...Buffer.from(before.slice(0, -1).join(""), "latin1")].map((byte) => send.data([byte]));
      expect(
        outlineOf(await raws[0].ask(send.query(`TRUNCATE t; COPY t FROM STDIN ${format}`), ...bytes, send.done)),
      ).toBe("C G C Z");
      expect(await copied(raws[0]), format).toEqual(before);
    }
  });

  test.each(seeds(2))("COPY reads any text as PostgreSQL does, or refuses it too (seed %i)", async (seed) => {
    const [dice, { raws }] = [new Dice(seed), await both()];
    for (const { ask } of raws) await ask(send.query("CREATE TABLE texts (a TEXT, b TEXT)"));
    const field = () =>
      dice
        .times(dice.int(0, 3), () =>
          dice.pick(["a", "é", " ", '"', '""', "'", "\\", "\\N", "\\t", "\\101", "\\x42z", '"\n"', "nil"]),
        )
        .join("");
    for (let round = 0; round < 60; round++) {
      const [format, delimiter] = dice.pick([
        [FORMATS[0], "\t"],
        ["CSV", ","],
        [FORMATS[3], "-"],
        [FORMATS[4], ";"],
      ]);
      const data = `${dice.times(2, () => field() + delimiter + field()).join("\n")}z\n`;
      const load = async ({ ask }) => {
        await ask(send.query("TRUNCATE texts"));
        const answers = await ask(send.query(`COPY texts FROM STDIN ${format}`), send.data(data), send.done);
        return [outlineOf(answers), bodiesOf(await ask(send.query("SELECT * FROM texts"))).sort()];
      };
      await expectSame(raws, load, JSON.stringify([format, data]));
    }
  });

  test("lists, patterns and quotes mean the same", async () => {
    const { clients } = await both();
    for (const sql of String.raw`SELECT id FROM t WHERE id = ANY ('{1,NULL,9007199254740993}') OR s <> ALL (ARRAY['', 'x']) ORDER BY 1
      SELECT 1 = ANY ('{}'), 2 = ANY ('{1,NULL}'), 'a b' = ANY ('{ "a b" , c }'), s = ANY (STRING_TO_ARRAY(s || ',x', ',')) FROM t ORDER BY id
      SELECT (ARRAY[4, 5])[2], (ARRAY['a'])[2], CARDINALITY('{}'::text[]), ARRAY_LENGTH('{}'::text[], 1), ARRAY_UPPER(ARRAY[4, 5], 1), ARRAY_TO_STRING(ARRAY['a', NULL, 'b'], '-')
      SELECT ARRAY_AGG(s ORDER BY id), ARRAY_AGG(small) FILTER (WHERE id = 0), ARRAY(SELECT id FROM t WHERE id > 0 ORDER BY 1 DESC), ARRAY(SELECT s FROM t WHERE FALSE) FROM t
      SELECT id, UNNEST(ARRAY[id, 2]) AS item, GENERATE_SUBSCRIPTS(ARRAY[id], 1) AS place FROM t ORDER BY 1, 2
      SELECT id, part FROM t, UNNEST(STRING_TO_ARRAY(s, ' ')) part ORDER BY id, part COLLATE "C"
      SELECT * FROM UNNEST(ARRAY[3, 1]) AS u(n) ORDER BY n
      SELECT s ~ '^a.b', s ~* 'C",..', s !~ 'é.$', s !~* '[[:digit:]]', s OPERATOR(pg_catalog.~) '' FROM t ORDER BY id
      SELECT 'a_b' LIKE 'a/_b' ESCAPE '/', 'axb' LIKE 'a/_b' ESCAPE '/', 'a\b' LIKE 'a\b' ESCAPE '', 'a/' ILIKE 'A//' ESCAPE '/'
      SELECT E'\'\x41\101\u00e9\ud83d\ude00\\u0041''', $$a'b$$, $q$ $$ $q$, QUOTE_IDENT('A"b'), QUOTE_IDENT('select'), PARSE_IDENT('Public."A.b"'), PG_SIZE_PRETTY(123456789::bigint)`.split(
      "\n",
    ))
      await expectSame(clients, (client) => client.texts(sql), sql);
  });
});
