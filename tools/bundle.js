/** Bundles with esbuild, and puts the licences of the libraries that go in beside the result. */
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));

/** Returns the paths of the files that went in. */
export async function bundle(options) {
  rmSync(join(root, options.outdir), { recursive: true, force: true });
  const common = { absWorkingDir: root, bundle: true, format: "esm", target: "es2023", metafile: true };
  const inputs = Object.keys((await build({ ...common, ...options })).metafile.inputs);
  const libraries = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const licences = [...libraries].flatMap((folder) =>
    readdirSync(join(root, folder))
      .filter((name) => /^(LICENSE|NOTICE)/.test(name))
      .map((name) => `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(join(root, folder, name), "utf8")}`),
  );
  writeFileSync(join(root, options.outdir, "licences.txt"), licences.join("\n\n"));
  return inputs;
}
