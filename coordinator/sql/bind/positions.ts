/** The calls that read positions: those of a join's two sides, or longitudes and latitudes. */

import { call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { NOT_A_LATITUDE, sphere } from "../../../shared/compute/shapes/sphere.ts";
import { axisNamed } from "../../../shared/data/geometry/position-names.ts";
import { isNumeric } from "../../../shared/data/types.ts";
import { subtermsOf, type Term, type TermOf } from "../syntax.ts";
import type { Binder } from "./binding.ts";
import { isUntyped } from "./coerce.ts";
import { raiseDoubt, whySwapped } from "./doubts.ts";
import type { Relation } from "./scope.ts";

type Call = TermOf<"call">;

export function distance(term: Call, binder: Binder): Expression {
  const [a, b] = sidesOf(term, term.args.slice(0, term.args.length === 3 ? 2 : undefined), binder);
  if (!b.distance) binder.refuse(term, `DISTANCE needs L1, L2, LINF or SPHERE in the join that brings in ${b.alias}`);
  if (!b.distance.from.includes(a))
    binder.refuse(term, `the shape of ${b.alias} lies around ${b.distance.from[0].alias}, and not around ${a.alias}`);
  const unit = term.args.at(2);
  if (!unit) return b.distance.expression;
  return b.distance.inUnit(unitIn(unit, binder), (why) => binder.refuse(unit, `DISTANCE: ${why}`));
}

export function nearestRank(term: Call, binder: Binder): Expression {
  const [a, b] = sidesOf(term, term.args, binder);
  if (!b.rank) binder.refuse(term, `NEAREST_RANK needs NEAREST in the join that brings in ${b.alias}, and follows it`);
  if (!b.sources.includes(a))
    binder.refuse(term, `${b.alias} is joined to ${b.sources[0].alias}, and not to ${a.alias}`);
  return b.rank;
}

/** The two relations that `args` name, in the order of `FROM`. */
function sidesOf(term: Call, args: readonly Term[], binder: Binder): Relation[] {
  const usage = `${term.name} takes the names of the two sides of a SIMILARITY JOIN, as in ${term.name}(a, b)`;
  const relations = args.map((arg) =>
    arg.kind === "column" && !arg.table ? binder.scope.relationOf(arg.name) : binder.refuse(arg, usage),
  );
  if (relations.length !== 2 || relations[0] === relations[1]) binder.refuse(term, usage);
  return relations.sort((one, other) => one.offset - other.offset);
}

function unitIn(term: Term, binder: Binder): string {
  if (term.kind === "column" && !term.table) return term.name.text.toLowerCase();
  return term.kind === "string" ? term.text.toLowerCase() : binder.refuse(term, "expected a unit, such as km");
}

/** The parser gives the unit as a sixth argument. */
export function withinSphere(term: Call, binder: Binder): Expression {
  const [size, unit, ...more] = term.args.slice(4);
  if (unit?.kind !== "string" || more.length > 0)
    binder.refuse(term, "WITHIN_SPHERE takes (lon, lat, lon0, lat0, radius), and the radius a unit, as in 5 arcsec");
  const positions = [...positionAt(term, 0, binder), ...positionAt(term, 2, binder)];
  const radius = binder.cast(degreesIn(size, binder), "double", size);
  if (radius.kind !== "literal" || !Number.isFinite(radius.value))
    binder.refuse(size, "the radius must be a constant number");
  return call("within sphere", [...positions, inDegrees(Number(radius.value), unit.text, term, size, binder)], "bool");
}

export function sphereDistance(term: Call, binder: Binder): Expression {
  if (term.args.length !== 5) binder.refuse(term, "SPHERE_DISTANCE takes (lon1, lat1, lon2, lat2, unit), such as km");
  const unit = inDegrees(1, unitIn(term.args[4], binder), term, term.args[4], binder);
  return call("distance SPHERE", [...positionAt(term, 0, binder), ...positionAt(term, 2, binder), unit], "double");
}

/** The function checks the values, so this only checks the names. */
export function healpix(term: Call, binder: Binder): undefined {
  if (term.args.length !== 3) binder.refuse(term, "HEALPIX takes (order, lon, lat)");
  if (axisNamed(columnIn(term.args[0]) ?? "")) binder.refuse(term, "HEALPIX takes the order first: (order, lon, lat)");
  checkNames(term, 1, binder);
}

function inDegrees(value: number, unit: string, { name }: Call, at: Term, binder: Binder): Expression {
  const axes = [0, 1].map(() => ({ name: "", isTime: false }));
  const radius = { form: "number", quantities: [{ value, unit }] } as const;
  const [[degrees]] = sphere.read([radius], axes, (why) => binder.refuse(at, `${name}: ${why}`));
  return literal(degrees, "double");
}

/** The argument at `index` as a longitude, and the next as a latitude. */
function positionAt(term: Call, index: number, binder: Binder): Expression[] {
  const { binding, scope } = binder;
  const terms = term.args.slice(index, index + 2);
  const given = terms.map((each) => degreesIn(each, binder));
  const [lon, lat] = given.map((value, i) => binder.cast(value, "double", terms[i]));
  checkNames(term, index, binder);
  if (lat.kind === "literal")
    return Math.abs(Number(lat.value)) <= 90 ? [lon, lat] : binder.refuse(terms[1], `${lat.value} ${NOT_A_LATITUDE}`);
  const { low = null, high = null } = (given[1].kind === "column" && scope.dimensionAt(given[1].index)) || {};
  if (low !== null && high !== null && low >= -90 && high <= 90) return [lon, lat];
  const name = binding.sql.of(terms[1]).replace(/^\w+\./, "");
  return [lon, call("latitude", [lat, literal(`column ${name}`, "string")], "double")];
}

function degreesIn(term: Term, binder: Binder): Expression {
  const value = binder.bind(term);
  if (isNumeric(value.type) || isUntyped(value)) return value;
  return binder.refuse(term, `expected degrees, but this is of type ${value.type}`);
}

function checkNames({ name, args }: Call, index: number, { binding }: Binder): void {
  const why = whySwapped(columnIn(args[index]), columnIn(args[index + 1]));
  if (why) raiseDoubt({ kind: "swapped axes", at: args[index], message: `${name}: ${why}` }, binding);
}

/** The name of the column that `term` reads, if it reads just one. */
function columnIn(term: Term): string | undefined {
  if (term.kind === "column") return term.name.text;
  const names = new Set(subtermsOf(term).flatMap((subterm) => columnIn(subterm) ?? []));
  return names.size === 1 ? [...names][0] : undefined;
}
