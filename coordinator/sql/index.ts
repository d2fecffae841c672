/**
 * From a statement's text to the stages that compute it, with no I/O: `parse/` makes a syntax tree, `bind/` a typed
 * `Plan`, and `dataflow/` lowers that to `Stage`s.
 */

export {
  alteredArray,
  alteredColumn,
  bindArraySchema,
  bindChunkLength,
  bindDimensions,
  refuseRepeats,
  refuseReserved,
} from "./bind/array-schema.ts";
export { Assignment, aboutAssignment, type Typing } from "./bind/assignment.ts";
export type { Binder, Binding, Dialect, Form, Parameter } from "./bind/binding.ts";
export { bindInsertedRows, bindRevision, bindUpsert, type RowChange, type Target, targetOf } from "./bind/changes.ts";
export { castTo, constantOf, folded, isPlaceholder, type Placeholder } from "./bind/coerce.ts";
export { renamed } from "./bind/from.ts";
export { bindQuery, planOfPlainView } from "./bind/query.ts";
export { Scope } from "./bind/scope.ts";
export { nameOfComputed } from "./bind/select.ts";
export { bindConstant, bindCount, TermBinder } from "./bind/terms.ts";
export {
  bindView,
  checkBuilt,
  compileView,
  planNamed,
  planOf,
  rebindView,
  refuseRepeatedFields,
} from "./compile-view.ts";
export { sizesIn } from "./dataflow/join-spec.ts";
export { beyondKeys } from "./dataflow/lower-probing.ts";
export { neededByWindow } from "./dataflow/lower-window.ts";
export { type Needed, neededBy } from "./dataflow/lowerer.ts";
export { Lowering } from "./dataflow/lowering.ts";
export { namingOf, namingOfArray } from "./dataflow/naming.ts";
export { type Level, schedule } from "./dataflow/schedule.ts";
export { bodyOf, checkPlainViews, dependentsOf, viewThatDiffers, withSchema } from "./dependents.ts";
export { describePlan, listing, listingOf, type SystemTables } from "./describe.ts";
export type { Doubt } from "./doubt.ts";
export { equalityOf } from "./equalities.ts";
export { filtered } from "./filters.ts";
export { neighboursOf } from "./neighbours.ts";
export { parseColumnNames, parseRelationName } from "./parse/from.ts";
export type { Parser } from "./parse/parser.ts";
export { parserOf, valueRows } from "./parse/query.ts";
export { parseStatements } from "./parse/statements.ts";
export { parseTerm } from "./parse/terms.ts";
export {
  aggregated,
  arrayPlan,
  type CompiledView,
  inputsOf,
  namedColumnsOf,
  type Plan,
  type PlanOf,
  picksRows,
  plansWithin,
  projected,
  unnamed,
  viewPlan,
  withInputs,
  withoutViews,
} from "./plan.ts";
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
  callOf,
  type DropIndex,
  type Insert,
  isSystemTable,
  namesIn,
  type Parsed,
  type ParsedStatement,
  type PolicyStatement,
  type Query,
  type Rechunk,
  type Revision,
  readsSystemTable,
  type Select,
  type SelectItem,
  type SetLayout,
  type Source as SourceTerm,
  type Statement,
  type StatementOf,
  selectAllFrom,
  subtermsOf,
  type Term,
  type TermOf,
  termsWithin,
  type Values,
} from "./syntax.ts";
export { type Span, SqlText } from "./text.ts";
export { type Name, type Token, Tokens } from "./tokens.ts";
export { traitsOf } from "./traits.ts";
export { withTunedWindows } from "./tune-windows.ts";
