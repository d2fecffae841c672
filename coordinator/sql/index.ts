/**
 * From a statement's text to the stages that compute it, with no I/O: `parse/` makes a syntax tree, `bind/` a typed
 * `Plan`, and `dataflow/` lowers that to `Stage`s.
 */

export {
  alteredArray,
  bindArraySchema,
  bindChunkLength,
  bindDimensions,
  refuseRepeats,
  refuseReserved,
} from "./bind/array-schema.ts";
export { Assignment, aboutAssignment, type Typing } from "./bind/assignment.ts";
export { constantOf } from "./bind/coerce.ts";
export { equalityOf } from "./bind/equality-join.ts";
export { type Binding, type Parameter, Scope } from "./bind/scope.ts";
export { bindSelect, nameOfComputed } from "./bind/select.ts";
export { bindConstant, bindCount, TermBinder } from "./bind/terms.ts";
export { bindView, checkBuilt, compileView, planNamed, planOf, rebindView } from "./compile-view.ts";
export { sizesIn } from "./dataflow/join-spec.ts";
export { beyondKeys } from "./dataflow/lower-probing.ts";
export { type Needed, neededBy } from "./dataflow/lowerer.ts";
export { Lowering } from "./dataflow/lowering.ts";
export { namingOf, namingOfArray } from "./dataflow/naming.ts";
export { type Level, schedule } from "./dataflow/schedule.ts";
export { describePlan, listing, listingOf, type SystemTables } from "./describe.ts";
export type { Doubt } from "./doubt.ts";
export { filtered } from "./filters.ts";
export { parseSelect } from "./parse/select.ts";
export { parseStatements, valueRows } from "./parse/statements.ts";
export { parseTerm } from "./parse/terms.ts";
export {
  aggregated,
  arrayPlan,
  type CompiledView,
  type Plan,
  type PlanOf,
  projected,
  viewPlan,
  withoutViews,
} from "./plan.ts";
export { sqlNameOf } from "./sql-name.ts";
export {
  type Aggregation,
  anchorOf,
  BUCKETS,
  type Clustering,
  canFailOnRows,
  columnsLike,
  type Feed,
  feedsOf,
  filterFeed,
  isAggregation,
  isOnNodes,
  type Join,
  joinOf,
  joinsIn,
  joinsOf,
  leadingArray,
  type NodeSource,
  type Source,
  type Stage,
  type StageOf,
} from "./stages.ts";
export {
  type AlterColumn,
  type CreateArray,
  type CreateIndex,
  type CreateRule,
  type CreateView,
  type DropIndex,
  type Insert,
  namesIn,
  type PolicyStatement,
  type Rechunk,
  readsSystemTable,
  type Select,
  type SetLayout,
  type Statement,
  type StatementOf,
  selectsWithin,
  subtermsOf,
  type Term,
  type Values,
} from "./syntax.ts";
export { type Span, SqlText } from "./text.ts";
export { type Name, type Token, Tokens } from "./tokens.ts";
