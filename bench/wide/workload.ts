/** WIDE: detections of a tenth as many sources on 20° × 20°, in order of time, with a key above 2^53 and two strings. */

/** A number from 0 to 1 that follows from a column and a salt. */
function scatter(column: string, salt: number): string {
  return `(hash(${column}, ${salt}) % 1000000007 / 1000000007)`;
}

/** The rows, in DuckDB's SQL. */
export function rowsSql(count: number): string {
  const columns = {
    id: "1237645879551066262 + 7 * n",
    object: "'ZTF' || (18000000 + source)",
    band: "['g', 'r', 'i'][1 + (hash(n, 1) % 3)::INT]",
    ra: `150 + 20 * ${scatter("source", 2)} + ${scatter("n", 3)} / 7200`,
    dec: `20 * ${scatter("source", 4)} + ${scatter("n", 5)} / 7200`,
    mjd: "60000 + n / 10000",
    mag: `(14 + 7 * ${scatter("n", 6)})::FLOAT`,
    err: `(0.2 * ${scatter("n", 7)})::FLOAT`,
    field: "(source % 900)::INT",
  };
  const list = Object.entries(columns).map(([name, value]) => `${value} AS ${name}`);
  return `SELECT ${list} FROM (SELECT range AS n, hash(range) % ${Math.ceil(count / 10)} AS source FROM range(${count}))`;
}

export const NINE_QUERIES = {
  "a count under a filter": "SELECT COUNT(*) FROM D WHERE mag BETWEEN 15 AND 18 AND mjd > 60100",
  "SUM and AVG": "SELECT SUM(err), AVG(mjd) FROM D",
  "three groups": "SELECT band, COUNT(*), AVG(mag) FROM D GROUP BY band ORDER BY band",
  "900 groups, with STDDEV": "SELECT field, MAX(mag), STDDEV(err) FROM D GROUP BY field ORDER BY field",
  "one object": "SELECT mjd, mag FROM D WHERE object = 'ZTF18200001' ORDER BY mjd",
  "a group for each object": "SELECT object, MIN(mag) AS m FROM D GROUP BY object ORDER BY m, object LIMIT 10",
  "ORDER BY … LIMIT": "SELECT id, err FROM D ORDER BY err DESC, id LIMIT 100",
  "a density grid": "SELECT FLOOR(ra * 4) AS x, FLOOR(dec * 4) AS y, COUNT(*) FROM D GROUP BY x, y ORDER BY x, y",
  "COUNT(DISTINCT)": "SELECT COUNT(DISTINCT object) FROM D WHERE band = 'g'",
};

/** Of the same kinds, so that the nine are not all that is fast. */
export const OTHER_QUERIES = {
  "LIKE with a prefix": "SELECT COUNT(*) FROM D WHERE object LIKE 'ZTF1812%'",
  "LIKE within": "SELECT band, COUNT(*) FROM D WHERE object LIKE '%77_1%' GROUP BY band ORDER BY band",
  "two keys": "SELECT band, field, COUNT(*), AVG(err) FROM D GROUP BY band, field ORDER BY band, field",
  "two keys, many groups":
    "SELECT object, band, COUNT(*) AS n FROM D GROUP BY object, band ORDER BY n DESC, object, band LIMIT 10",
  "OR and IN": "SELECT COUNT(*), MAX(mjd) FROM D WHERE band IN ('g', 'i') AND (mag < 15 OR field IN (7, 70, 700))",
  // DuckDB would compute with floats as floats, and so get other last digits, or decide a row at the border otherwise.
  arithmetic: `SELECT AVG((CAST(mag AS double) - 17) * (CAST(mag AS double) - 17) + err), MIN(ra + dec) FROM D
    WHERE CAST(err AS double) / mag < 0.01`,
  CASE: "SELECT band, SUM(CASE WHEN mag < 17 THEN 1 ELSE 0 END) FROM D GROUP BY band ORDER BY band",
  "a range of ids": "SELECT MIN(id), MAX(id), COUNT(*) FROM D WHERE id > 1237645879560000000",
  "the first by a string": "SELECT object, mjd FROM D ORDER BY object DESC, mjd LIMIT 20",
  "distinct values by group": "SELECT band, COUNT(DISTINCT field) FROM D GROUP BY band ORDER BY band",
};

/** A small table for the queries below: 900 fields in 30 regions. */
export const FIELDS_SQL = `CREATE TABLE fields AS
  SELECT n AS field, 'region ' || (n % 30) AS region, n % 7 AS quality FROM GENERATE_SERIES(0, 899) s(n)`;

export const EVERYDAY_QUERIES = {
  "the latest detection of each object": `SELECT band, COUNT(*), AVG(mag) FROM (
      SELECT band, mag, ROW_NUMBER() OVER (PARTITION BY object ORDER BY mjd DESC) AS place FROM D
    ) ranked WHERE place = 1 GROUP BY band ORDER BY band`,
  "IN a subquery": "SELECT COUNT(*), AVG(mag) FROM D WHERE object IN (SELECT object FROM D WHERE mag < 14.05)",
  "a join to a small table": `SELECT region, COUNT(*), AVG(mag) FROM D JOIN fields USING (field)
    WHERE quality > 0 GROUP BY region ORDER BY region`,
};
