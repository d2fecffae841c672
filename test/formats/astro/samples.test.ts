import { existsSync, readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ASTRO_FORMATS, read, refusalOf } from "./support.ts";

// astropy's own test data (BSD-3-Clause), which is not part of this repository.
const folder = new URL("../../../../shared/data/formats/astro/", import.meta.url);
const isThere = existsSync(folder);

function sample(name) {
  const bytes = readFileSync(new URL(name, folder));
  return [ASTRO_FORMATS.find(({ looksLike }) => looksLike(bytes.subarray(0, 1024))).name, bytes];
}

/** Rows, columns that are read, columns that are not, and some of the last row's values. */
const SAMPLES = {
  "ascii.fits": [5, 2, 0, { a: 345, b: 345 }],
  "ascii_i4-i20.fits": [5, 5, 0, { col2: 2 ** 31 - 1, col3: 2n ** 63n - 1n, col4: 8192 }],
  "binary2_masked_strings.xml": [
    3,
    6,
    0,
    { source_id: 5966018231972730624n, dec: -41.331043504247376, a_g_val: null, epoch_photometry_url: null },
  ],
  "btable.fits": [3, 4, 0, { order: 3, name: "Rigil Kent", mag: Math.fround(-0.1), Sp: "G2V" }],
  "chandra_time.fits": [2, 18, 1, { time: 570219292.8514419, chipx: 961 }],
  "gaia_source_dr3_select_1_result.vot": [1, 4, 0, { source_id: 3136752501901167744n, ra: 112.5836308350694 }],
  "gemini.xml": [4, 10, 0, { semantics: "#cutout", content_length: null }],
  "irsa-nph-m31.xml": [18, 25, 0, { ra: 10.683465, clon: "00h42m44.03s" }],
  "stddata.fits": [1, 8, 0, { TARGET_RUN: "comm2" }, "only 1 was read"],
  "subtypes.ecsv": [16, 9, 18, { s_long: -15, s_float: Number.NaN, s_string: "10 + five", s_boolean: 1 }],
  "table.fits": [3, 2, 0, { target: "NGC1003", V_mag: Math.fround(15.2) }],
  "tb.fits": [2, 4, 0, { c1: 2, c2: "xy", c3: 6.699999713897705, c4: 1 }],
  "vizier_b2_votable.xml": [20, 12, 0, { Name: "PHR0714-1051", DEJ2000: -10.86222222222222, MajDiam: 7 }, "OVERFLOW"],
};

describe.skipIf(!isThere)(`astropy's sample tables${isThere ? "" : " (skipped: its test data is absent)"}`, () => {
  test("each has a test", () => {
    expect(readdirSync(folder).sort()).toEqual(
      [...Object.keys(SAMPLES), "ipac.dat", "variable_length_table.fits"].sort(),
    );
  });

  test.each(Object.entries(SAMPLES))("%s is read", async (name, [count, width, skipped, last, notice]) => {
    const { rows, columns, unreadable, problems, notices } = await read(...sample(name));
    expect([rows, Object.keys(columns).length, Object.keys(unreadable).length]).toEqual([count, width, skipped]);
    expect(Object.fromEntries(Object.keys(last).map((key) => [key, columns[key].at(-1)]))).toEqual(last);
    expect([problems, notices]).toEqual([[], notice ? [expect.stringContaining(notice)] : []]);
  });

  test("ascii.fits has its NULLs, and stddata.fits its second table", async () => {
    expect((await read(...sample("ascii.fits"))).columns.a).toEqual([10.123, 5.2, 15.61, null, 345]);
    const { rows, columns } = await read(...sample("stddata.fits"), { table: "2" });
    expect([rows, Object.keys(columns).length]).toEqual([5, 38]);
  });

  test("ipac.dat has one good row, and one whose digits run across all the columns", async () => {
    const { columns, lines, problems } = await read(...sample("ipac.dat"));
    expect(Object.values(columns).map(([first]) => first)).toEqual([null, 29.09056, null, 2.06, null]);
    expect([lines, problems]).toEqual([[11, 12], [[2, expect.stringContaining("under the header's |")]]]);
  });

  test("variable_length_table.fits has only arrays", async () => {
    expect(await refusalOf(...sample("variable_length_table.fits"))).toContain(
      "var has the type variable-length array (PI(3)), xyz has the type vector (2I)",
    );
  });
});
