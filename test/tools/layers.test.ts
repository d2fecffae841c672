import { expect, test } from "vitest";
import { faultsIn } from "../../tools/layers.ts";

const check = (files) => faultsIn(new Map(Object.entries(files)));
const importing = (path) => `import { a } from "${path}";`;

test("imports that go down, and through an index, pass", () => {
  const files = {
    "coordinator/views/a.ts": importing("../storage/index.ts") + importing("./deep/b.ts"),
    "coordinator/views/deep/b.ts": importing("../../../shared/data/types.ts"),
    "shared/data/types.ts": importing("../base/errors.ts"),
    "cli/a.ts": importing("../coordinator/doctor/causes.ts"),
  };
  expect(check(files)).toEqual([]);
});

test.each([
  ["coordinator/storage/a.ts", importing("../views/index.ts"), "views lies above storage"],
  ["coordinator/storage/a.ts", 'import type {\n  A,\n} from "../doctor/index.ts";', "doctor lies above storage"],
  ["shared/base/a.ts", 'const b = await import("../wire/b.ts");', "wire lies above base"],
  ["coordinator/views/a.ts", importing("../storage/database.ts"), "import coordinator/storage/index.ts instead"],
  ["coordinator/misc/a.ts", importing("../sql/index.ts"), "misc is no layer of coordinator/"],
  ["node-server/join/a.ts", 'export { a } from "../../coordinator/sql/index.ts";', "may not import coordinator/"],
])("%s may not have %j", (path, text, fault) => {
  expect(check({ [path]: text })).toEqual([expect.stringContaining(fault)]);
});

test("a circle is found among files, and among folders whose files form none", () => {
  expect(check({ "cli/a.ts": importing("./b.ts"), "cli/b.ts": 'import type { A } from "./a.ts";' })).toEqual([
    "a circle: cli/a.ts → cli/b.ts → cli/a.ts",
  ]);
  expect(check({ "cli/x/a.ts": importing("../y/b.ts"), "cli/y/c.ts": importing("../x/d.ts") })).toEqual([
    "a circle: cli/x → cli/y → cli/x",
  ]);
});
