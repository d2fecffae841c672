/** Bundles the dashboard into dist/web, with the licences of the libraries that go into it. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ["web/dashboard.ts", "web/dashboard.css", "web/index.html", "web/icon.svg"],
  loader: { ".html": "copy", ".svg": "copy" },
  outdir: "dist/web",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  metafile: true,
});

const inputs = Object.keys(metafile.inputs);
// Most of shared/ needs Node.js, so the dashboard takes only its types, and these files.
const SHARED = ["shared/base/errors.ts", "shared/data/geometry/position-names.ts", "shared/wire/protocol/frames.ts"];
const stray = inputs.find((path) => path.startsWith("shared/") && !SHARED.includes(path));
if (stray)
  throw new Error(`web/ may import only types and ${SHARED.join(", ")} from shared/, but ${stray} is in the bundle`);

const libraries = new Set(inputs.flatMap((path) => /^.*node_modules\/[^/]+/.exec(path) ?? []));
const licences = [...libraries].map(
  (folder) => `${folder.split("/").at(-1)}\n\n${readFileSync(join(root, folder, "LICENSE"), "utf8")}`,
);
writeFileSync(join(root, "dist/web/licences.txt"), licences.join("\n\n"));
