/** Bundles the dashboard into dist/web. */
import { FUNCTION_NAMES } from "../dist/coordinator/sql/bind/terms.js";
import { SHAPES } from "../dist/shared/compute/shapes/registry.js";
import { bundle } from "../tools/bundle.js";

const functions = [...FUNCTION_NAMES, ...SHAPES.keys()].filter((name) => /^[A-Z]\w*$/.test(name));

const inputs = await bundle({
  entryPoints: ["web/dashboard.ts", "web/dashboard.css", "web/index.html", "web/icon.svg"],
  loader: { ".html": "copy", ".svg": "copy" },
  outdir: "dist/web",
  minify: true,
  define: { SQL_FUNCTIONS: JSON.stringify(functions.join(" ").toLowerCase()) },
});

// Most of shared/ needs Node.js, so the dashboard takes only its types, and these files.
const SHARED = [
  "shared/base/errors.ts",
  "shared/base/placed.ts",
  "shared/data/sql-names.ts",
  "shared/data/geometry/position-names.ts",
  "shared/data/values/formulas.ts",
  "shared/wire/protocol/frames.ts",
];
const stray = inputs.find((path) => path.startsWith("shared/") && !SHARED.includes(path));
if (stray)
  throw new Error(`web/ may import only types and ${SHARED.join(", ")} from shared/, but ${stray} is in the bundle`);
