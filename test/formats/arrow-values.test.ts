import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { microsOf, microsOfTicks } from "../../formats/common/exact-values.ts";
import { buildColumn, valueAt } from "../../shared/data/columns/column.ts";
import { narrow } from "../../shared/data/types.ts";
import { contentsOf, fileOf } from "../support/files.ts";
import { hasPandas, PYTHON } from "../support/python.ts";

test("ticks become the microseconds that exact arithmetic gives", () => {
  const any = fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(-3000n, 3000n));
  const nearHalf = fc.tuple(fc.bigInt(-(2n ** 53n), 2n ** 53n), fc.bigInt(499n, 501n)).map(([a, b]) => 1000n * a + b);
  fc.assert(
    fc.property(fc.oneof(any, nearHalf), fc.constantFrom(1n, 1_000_000n, 86_400_000_000_000n), (ticks, unit) => {
      const column = buildColumn("int64", 1, () => narrow(ticks));
      expect(valueAt(microsOfTicks(column, unit), 0)).toBe(microsOf(ticks * unit));
    }),
    { numRuns: 5000 },
  );
});

test.skipIf(!hasPandas)("pyarrow's rarer types arrive the same from Arrow and from Parquet", async () => {
  const paths = [fileOf("a.arrow"), fileOf("a.parquet"), fileOf("int96.parquet")];
  const script = `
import sys, numpy, pyarrow as pa, pyarrow.feather as feather, pyarrow.parquet as pq
texts = ["é", None, "longer than twelve bytes"]
table = pa.table({
  "large": pa.array(texts, pa.large_string()),
  "view": pa.array(texts, pa.string_view()),
  "coded": pa.DictionaryArray.from_arrays(pa.array([1, None, 0], pa.int64()), [texts[2], texts[0]]),
  "flag": [True, None, False],
  "half": pa.array(numpy.array([1.5, 0, -65504], "float16"), mask=numpy.array([False, True, False])),
  "u32": pa.array([2**32 - 1, None, 1], pa.uint32()),
  "u64": pa.array([2**64 - 1, None, 1], pa.uint64()),
  "day": pa.array([-1, None, 200000], pa.date32()),
  "ms": pa.array([-1, None, 5], pa.timestamp("ms")),
  "ns": pa.array([-1500, None, 1709251200123456789], pa.timestamp("ns")),
})
feather.write_feather(table, sys.argv[1])
pq.write_table(table, sys.argv[2])
pq.write_table(table, sys.argv[3], use_deprecated_int96_timestamps=True)`;
  execFileSync(PYTHON, ["-c", script, ...paths]);
  const texts = ["é", null, "longer than twelve bytes"];
  for (const path of paths)
    expect((await contentsOf(path)).columns).toEqual({
      ...{ large: texts, view: texts, coded: texts },
      flag: [1, null, 0],
      half: [1.5, null, -65504],
      u32: [2 ** 32 - 1, null, 1],
      u64: ["18446744073709551615", null, "1"],
      day: [-86_400_000_000, null, 17_280_000_000_000_000n],
      ms: [-1000, null, 5000],
      ns: [-2, null, 1_709_251_200_123_457],
    });
});
