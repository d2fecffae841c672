import { mapLeaves, type Plan } from "../plan.ts";
import type { Term } from "../syntax.ts";
import type { Binding } from "./binding.ts";
import { bindCount } from "./terms.ts";

/**
 * An array or a view as it was at an earlier version. A view whose arrays have changed since is computed from them as
 * they were.
 */
export function bindAsOf(relation: Plan, term: Term, binding: Binding): Plan {
  const { catalog, sql } = binding;
  if (binding.isView) sql.refuse(term, "a view follows the latest version, so it cannot read another with AS OF");
  const version = bindCount(term, binding);
  if (version > catalog.version)
    sql.refuse(term, `there is no version ${version} yet; the latest is ${catalog.version}`, "not_found");
  const starts: { name?: string; since: number; why: string }[] = [];

  const rewind = (leaf: Plan): Plan => {
    if (leaf.kind === "view") {
      const { definition, plan } = leaf.view;
      starts.push({ name: definition.name, since: definition.since, why: ", when it was defined" });
      const earlier = mapLeaves(plan, rewind);
      return earlier === plan ? leaf : earlier;
    }
    if (leaf.kind !== "array" || leaf.version !== undefined) return leaf;
    const { name, since, history } = catalog.array(leaf.array.id);
    starts.push({ name, since, why: "; history.versions and history.duration say how much is kept" });
    return history.some((batch) => batch.version > version) ? { ...leaf, version } : leaf;
  };
  const rewound = mapLeaves(relation, rewind);
  for (const { name, since, why } of starts.sort((a, b) => b.since - a.since)) {
    const message = `version ${version} is before the history of ${name}, which begins at version ${since}${why}`;
    if (version < since) sql.refuse(term, message, "not_found");
  }
  return rewound;
}
