/**
 * Changing an array's schema within a transaction, so that its views follow in the same commit.
 *
 * A view keeps its id, and is bound again from its SQL. If that gives other stages, those are built in place of the
 * old ones, from the rows as the transaction has them. A view that does not read the column costs nothing.
 */
import { isDeepStrictEqual } from "node:util";
import { directorySchema } from "../../../shared/data/key-directory.ts";
import type { ArraySchema } from "../../../shared/data/schema.ts";
import type { ArrayEntry, Catalog, ViewDefinition } from "../../catalog/index.ts";
import { bodyOf, type CompiledView, checkBuilt, compileView, feedsOf, isAggregation } from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { beginStage, buildFrom, declarationOf, rebindDependent } from "../../views/index.ts";

/** A view on an array, as it would be if the array had another schema. */
export interface Follower {
  readonly view: ViewDefinition;
  readonly next: CompiledView;
  /** Whether it would be computed in any other way. */
  readonly isAffected: boolean;
}

/** The views on an array, each after those that it reads. Fails if one would no longer work with `schema`. */
export function followersOf(
  array: ArrayEntry,
  schema: ArraySchema,
  catalog: Catalog,
  nextId: () => number,
): Follower[] {
  const draft = catalog.frozen();
  draft.arrays.set(array.id, { ...array, schema });
  const affected = new Set<number>();
  return catalog.viewsOn(array.id).map((view) => {
    checkBuilt(view);
    const ids = [...view.stages];
    const next = rebindDependent(view, view, draft, () => ids.shift() ?? nextId());
    draft.views.set(view.id, next.definition);
    const isAffected =
      view.reads.some(({ id }) => affected.has(id)) ||
      !isDeepStrictEqual(bodyOf(next), bodyOf(compileView(view, catalog)));
    if (isAffected) affected.add(view.id);
    return { view, next, isAffected };
  });
}

export class Retyping {
  /** The arrays' schemas and the views, as they will be once the transaction commits. */
  readonly draft: Catalog;

  constructor(private readonly transaction: Transaction) {
    const { catalog, builds } = transaction.context;
    const { claim } = transaction.snapshot;
    this.draft = catalog.frozen();
    // A view that is half built may hold the old types, so its statement begins again.
    for (const view of catalog.views.values()) {
      if (!view.building || !claim.has(view.name)) continue;
      transaction.writes.dropView(view);
      this.draft.views.delete(view.id);
    }
    transaction.snapshot.maintain(builds.stagesIn(this.draft, claim));
  }

  /** For a change after which every stored value, in the array's history too, is held just as it was before. */
  setSchema({ id, directory }: ArrayEntry, schema: ArraySchema): ArrayEntry {
    if (directory !== undefined) this.setSchemaOf(directory, directorySchema(schema));
    this.setSchemaOf(id, schema);
    return this.draft.array(id);
  }

  /** Puts `view` in the place of the view with its id, and builds it. */
  async rebuild(view: ViewDefinition): Promise<void> {
    const { transaction, draft } = this;
    const old = new Set(view.stages);
    for (const stage of transaction.snapshot.stages)
      if (old.has(stage.id)) transaction.writes.dropStage(stage.id, isAggregation(stage));
    transaction.snapshot.maintain(transaction.snapshot.stages.filter(({ id }) => !old.has(id)));
    const { definition } = rebindDependent(view, view, draft, transaction.job.nextId);
    for (const stage of compileView(this.keep(definition), draft).stages) {
      transaction.writes.record(declarationOf(stage));
      if (stage.kind === "materialisation") transaction.writes.addOwnArray(stage.id, stage.schema, []);
      transaction.snapshot.maintain([...transaction.snapshot.stages, stage]);
      await beginStage(transaction, stage);
      for (const feed of feedsOf(stage)) await buildFrom(transaction, stage, feed);
    }
  }

  /**
   * Records a view that keeps its stages. It is copied, as its compiled form is cached by object and has the old types.
   */
  keep(definition: ViewDefinition): ViewDefinition {
    const view = { ...definition };
    this.transaction.writes.record({ kind: "view", view });
    this.draft.views.set(view.id, view);
    return view;
  }

  private setSchemaOf(id: number, schema: ArraySchema): void {
    const { transaction, draft } = this;
    transaction.writes.record({ kind: "schema", array: id, schema });
    transaction.writes.addOwnArray(id, schema, transaction.snapshot.chunksOf(id).all());
    draft.arrays.set(id, { ...draft.array(id), schema });
  }
}
