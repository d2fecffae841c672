/**
 * The rules of which file may import which. `docs/architecture.md` says what each folder is for.
 *
 * Imports of types count like any other: a circle of types makes code as hard to read as a circle of values.
 */
import { posix } from "node:path";

/** What each top folder may import. */
export const PARTS: Readonly<Record<string, readonly string[]>> = {
  shared: [],
  formats: ["shared"],
  coordinator: ["shared", "formats"],
  "node-server": ["shared"],
  launcher: ["shared"],
  client: ["shared", "formats", "launcher"],
  web: ["shared"],
  datasets: ["shared"],
  cli: ["shared", "formats", "coordinator", "node-server", "launcher", "client", "datasets"],
  simulator: ["shared", "formats", "coordinator", "node-server", "client", "cli"],
  bench: ["shared", "formats", "coordinator", "node-server", "launcher", "client", "datasets", "cli", "simulator"],
  tools: [],
};

/** From the bottom up. A layer imports only those before it. */
const LAYERS: Readonly<Record<string, readonly string[]>> = {
  shared: "base data compute wire".split(" "),
  coordinator: "catalog sql planner cluster storage execution views query ingest tuning doctor server".split(" "),
  "node-server": "files memory jobs storage join bulk views query tuning server".split(" "),
};

/** In these parts a layer sees another only through its `index.ts`. `cli/` loads single files, to start sooner. */
const SEALED = ["coordinator", "node-server"];

/** What is wrong with the imports of `sources`, which maps paths in the repository to their texts. */
export function faultsIn(sources: ReadonlyMap<string, string>): string[] {
  const imports = [...sources].flatMap(([from, text]) =>
    [...text.matchAll(/\b(?:from |import ?\(?)"(\.[^"]*)"/g)].map(([, path]) => [from, posix.join(from, "..", path)]),
  );
  const refused = imports.flatMap(([from, to]) => {
    const fault = faultOf(from.split("/"), to.split("/"));
    return fault ? `${from} imports ${to}: ${fault}` : [];
  });
  return [...refused, ...circlesIn(imports)];
}

function faultOf([part, layer]: string[], [toPart, toLayer, toFile]: string[]): string | undefined {
  if (toLayer === undefined) return undefined;
  if (part !== toPart) return PARTS[part].includes(toPart) ? undefined : `${part}/ may not import ${toPart}/`;
  const order = LAYERS[part];
  if (!order || layer === toLayer) return undefined;
  if (!order.includes(layer)) return `${layer} is no layer of ${part}/`;
  if (order.indexOf(layer) < order.indexOf(toLayer)) return `${toLayer} lies above ${layer}`;
  return SEALED.includes(part) && toFile !== "index.ts" ? `import ${part}/${toLayer}/index.ts instead` : undefined;
}

/** An import links the two entries of one folder in which its ends lie, so this finds circles of files and of folders at any depth. */
function circlesIn(imports: readonly string[][]): string[] {
  const links = new Map<string, Set<string>>();
  for (const ends of imports) {
    const [a, b] = ends.map((path) => path.split("/"));
    const depth = a.findIndex((name, i) => name !== b[i]) + 1;
    const [from, to] = [a, b].map((names) => names.slice(0, depth).join("/"));
    links.set(from, (links.get(from) ?? new Set<string>()).add(to));
  }
  const seen = new Set<string>();
  const walk = (at: string, trail: readonly string[]): string[] => {
    if (trail.includes(at)) return [`a circle: ${[...trail.slice(trail.indexOf(at)), at].join(" → ")}`];
    if (seen.has(at)) return [];
    seen.add(at);
    return [...(links.get(at) ?? [])].flatMap((next) => walk(next, [...trail, at]));
  };
  return [...links.keys()].flatMap((start) => walk(start, []));
}
