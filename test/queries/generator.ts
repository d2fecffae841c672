/**
 * Random statements that mean the same here and in DuckDB. Every relation has the columns a and b, which are integers,
 * and s, which is text. Whatever picks rows by an order has all their columns in it, so ties cannot change a result.
 */

const TABLES = ["bag", "bag", "keyed", "grid", "empty"];
const TEXTS = ["'x'", "'Y'", "'xy'", "''"];
const COMPARISONS = ["=", "=", "<", "<=", ">", ">=", "<>"];

export const schemaFor = (grid) => `
  CREATE TABLE bag (a BIGINT, b BIGINT, s TEXT);
  CREATE TABLE keyed (a BIGINT PRIMARY KEY, b BIGINT, s TEXT);
  CREATE TABLE empty (a BIGINT, b BIGINT, s TEXT);
  CREATE ${grid}`;

export class Generator {
  #names = 0;
  #tables = TABLES;

  /** With `forViews`, it uses nothing that only queries have. */
  constructor(dice, forViews) {
    Object.assign(this, { dice, forViews });
  }

  /** One of the makers' results. Those that are `false` are left out. */
  #any(...makers) {
    return this.dice.pick(makers.filter(Boolean))();
  }

  #maybe(probability, make) {
    return this.dice.chance(probability) ? make() : "";
  }

  #row(a = this.#number()) {
    return `(${a}, ${this.#number()}, ${this.dice.pick([...TEXTS, "NULL"])})`;
  }

  #number() {
    return this.dice.chance(0.15) ? "NULL" : this.dice.int(0, 4);
  }

  /** Inserts into the table. */
  insertion(table) {
    const { dice } = this;
    const keys = dice.some([0, 1, 2, 3, 4, 5]);
    if (table === "bag") return `INSERT INTO bag VALUES ${keys.map(() => this.#row())}`;
    if (table === "grid") return `INSERT INTO grid (a, b, s) VALUES ${keys.map(() => this.#row(dice.int(0, 4)))}`;
    const update = `UPDATE SET b = ${dice.pick(["excluded.b", "keyed.b + excluded.b"])}, s = excluded.s`;
    const action = dice.pick(["NOTHING", update, `${update} WHERE excluded.b > keyed.b`]);
    return `INSERT INTO keyed VALUES ${keys.map((key) => this.#row(key))} ON CONFLICT (a) DO ${action}`;
  }

  change() {
    const table = this.dice.pick(["bag", "keyed", "grid"]);
    const scope = { own: [table], outer: [], depth: 1 };
    return this.#any(
      () => this.insertion(table),
      () => this.insertion(table),
      () => `DELETE FROM ${table} WHERE a = ${this.dice.int(0, 4)} OR b = 1 AND ${this.#condition(scope)}`,
      () => `UPDATE ${table} SET b = (${this.#integer(scope)}) % 5 WHERE ${this.#condition(scope)}`,
      () => `UPDATE ${table} SET s = k.s FROM keyed k WHERE k.a = ${table}.b`,
      () => `DELETE FROM ${table} USING keyed k WHERE k.a = ${table}.b AND k.s = 'x'`,
      () => (this.dice.chance(0.3) ? `TRUNCATE ${table}` : this.insertion(table)),
    );
  }

  query(depth) {
    const { dice } = this;
    const operation = () => `${dice.pick(["UNION", "INTERSECT", "EXCEPT"])}${this.#maybe(0.5, () => " ALL")}`;
    return this.#any(
      () => this.#select(depth),
      () => this.#select(depth),
      () => this.#grouping(depth),
      depth > 0 && (() => `(${this.query(depth - 1)}) ${operation()} (${this.query(dice.int(0, depth - 1))})`),
      depth > 0 && (() => this.#with(depth)),
      !this.forViews && (() => this.#windows(depth)),
      !this.forViews && dice.chance(0.5) && (() => this.#firsts(depth)),
    );
  }

  #with(depth) {
    const [name, before, body] = [`w${this.#names++}`, this.#tables, this.query(depth - 1)];
    this.#tables = [...before, ...before.map(() => name)];
    const rest = this.#select(depth - 1);
    this.#tables = before;
    return `WITH ${name} AS (${body}) ${rest}`;
  }

  /** A view must read some table. */
  #source(depth, mayBeConstant = !this.forViews) {
    const name = `t${this.#names++}`;
    const rows = () => this.dice.times(this.dice.int(0, 2), () => this.#row());
    const table = () => `${this.dice.pick(this.#tables)} ${name}`;
    const sql = this.#any(
      table,
      table,
      table,
      depth > 0 && (() => `(${this.query(depth - 1)}) ${name}`),
      mayBeConstant && this.dice.chance(0.3) && (() => `(VALUES ${["(1, 2, 'x')", ...rows()]}) ${name}(a, b, s)`),
    );
    return { sql, name };
  }

  /** A `FROM` with its `WHERE`, and the scope of its names. `first` is a condition that the rows must meet too. */
  #from(depth, outer = [], first = () => undefined) {
    const { dice, forViews } = this;
    const { sql, name } = this.#source(depth);
    const [own, parts, conditions] = [[name], [sql], []];
    for (let left = dice.pick([0, 0, 0, 1, 1, 2]); left > 0; left--) {
      const next = this.#source(depth - 1, true);
      const equality = this.#equality(dice.pick(own), next.name);
      own.push(next.name);
      const other = () => this.#condition({ own, outer: [], depth: 0 });
      const side = dice.pick(["", "", "LEFT", "LEFT", "RIGHT", "FULL"]);
      const join = this.#any(
        () => `${side} JOIN ${next.sql} ON ${equality}${this.#maybe(0.3, () => ` AND ${other()}`)}`,
        () => `${side} JOIN ${next.sql} ON ${equality}`,
        own.length === 2 && left === 1 && (() => `${side} JOIN ${next.sql} USING (${dice.some(["a", "b", "s"])})`),
        left === 1 && (() => conditions.push(equality) && `, ${next.sql}`),
        !forViews && (() => (dice.chance(0.3) ? `CROSS JOIN ${next.sql}` : `${side} JOIN ${next.sql} ON ${other()}`)),
      );
      parts.push(join);
    }
    const scope = { own, outer, depth };
    const all = [...conditions, first(scope), this.#maybe(0.4, () => this.#condition(scope))].filter(Boolean);
    return { scope, from: `FROM ${parts.join(" ")}${all.length > 0 ? ` WHERE ${all.join(" AND ")}` : ""}` };
  }

  #equality(left, right) {
    const { dice } = this;
    const operator = dice.chance(0.1) ? "IS NOT DISTINCT FROM" : "=";
    const [one, other] = dice.chance(0.2) ? "ss" : dice.times(2, () => dice.pick(["a", "b"]));
    return `(${left}.${one} ${operator} ${right}.${other})`;
  }

  #select(depth) {
    const { scope, from } = this.#from(depth);
    const items = `${this.#integer(scope)} AS a, ${this.#integer(scope)} AS b, ${this.#text(scope)} AS s`;
    return `SELECT ${this.#maybe(0.15, () => "DISTINCT ")}${items} ${from}`;
  }

  #grouping(depth) {
    const { dice } = this;
    const { scope, from } = this.#from(depth);
    const [key, text] = [`${dice.pick(scope.own)}.${dice.pick(["a", "b", "a % 2"])}`, `${dice.pick(scope.own)}.s`];
    const keys = dice.pick([[], [key], [key], [text], [key, text]]);
    const joined = !this.forViews && (() => `STRING_AGG(${text}, ',' ORDER BY ${text})`);
    const a = keys.includes(key) ? key : this.#aggregate(scope);
    const s = keys.includes(text) ? text : this.#any(() => `MAX(${this.#text(scope)})`, joined);
    const by = keys.length > 0 ? ` GROUP BY ${dice.chance(0.3) ? "ALL" : keys}` : "";
    const having = this.#maybe(0.2, () => ` HAVING ${this.#aggregate(scope)} > 1`);
    return `SELECT ${a} AS a, ${this.#aggregate(scope)} AS b, ${s} AS s ${from}${by}${having}`;
  }

  /** It reads no outer row, as it would then belong to the outer query. */
  #aggregate({ own }) {
    const { dice } = this;
    const scope = { own, outer: [], depth: 0 };
    const value = () => this.#integer(scope);
    const call = this.#any(
      () => "COUNT(*)",
      () => `${dice.pick(["COUNT", "SUM", "MIN", "MAX"])}(${value()})`,
      () => `${dice.pick(["COUNT", "SUM", "MIN", "MAX"])}(${value()})`,
      () => `COUNT(DISTINCT ${value()})`,
    );
    return `${call}${this.#maybe(0.15, () => ` FILTER (WHERE ${this.#condition(scope)})`)}`;
  }

  #order(columns) {
    const { dice } = this;
    return columns.map((column) => `${column} ${dice.pick(["ASC", "DESC"])} NULLS ${dice.pick(["FIRST", "LAST"])}`);
  }

  #windows(depth) {
    const { dice } = this;
    const { sql, name } = this.#source(depth);
    const scope = { own: [name], outer: [], depth: 0 };
    const partition = () => this.#maybe(0.7, () => `PARTITION BY ${dice.some(["s", "a % 2", "b"]).slice(0, 2)} `);
    const frame = (unit) => {
      const [from, to] = dice.times(2, () => dice.int(-3, 3)).sort((a, b) => a - b);
      const bound = (at) => (at === 0 ? "CURRENT ROW" : `${Math.abs(at)} ${at < 0 ? "PRECEDING" : "FOLLOWING"}`);
      const ends = [from === -3 ? "UNBOUNDED PRECEDING" : bound(from), to === 3 ? "UNBOUNDED FOLLOWING" : bound(to)];
      return ` ${unit} BETWEEN ${ends.join(" AND ")}`;
    };
    const aggregate = () => this.#aggregate(scope).replace("(DISTINCT ", "(");
    const value = () => this.#integer(scope);
    const total = `${partition()}ORDER BY ${this.#order(dice.shuffled(["a", "b", "s"]))}`;
    const byRow = this.#any(
      () => `${dice.pick(["ROW_NUMBER()", `NTILE(${dice.int(1, 4)})`])} OVER (${total})`,
      () => `${dice.pick(["LAG", "LEAD"])}(${value()}${dice.pick(["", ", 2", ", 1, b"])}) OVER (${total})`,
      () => `${dice.pick(["FIRST_VALUE(b)", "LAST_VALUE(b)", "NTH_VALUE(b, 2)"])} OVER (${total}${frame("ROWS")})`,
      () => `${aggregate()} OVER (${total}${frame("ROWS")})`,
    );
    const partial = `${partition()}ORDER BY ${this.#order([dice.pick(["a", "b"])])}`;
    const byPeers = this.#any(
      () => `${dice.pick(["RANK()", "DENSE_RANK()"])} OVER (${partial})`,
      () => `FLOOR(${dice.pick(["PERCENT_RANK()", "CUME_DIST()"])} OVER (${partial}) * 1009.0123)::BIGINT`,
      () => `${aggregate()} OVER (${partial}${this.#maybe(0.7, () => frame("RANGE"))})`,
      () => `${aggregate()} OVER (${partition()})`,
    );
    const from = `FROM ${sql}${this.#maybe(0.3, () => ` WHERE ${this.#condition({ ...scope, depth })}`)}`;
    const named = (call) => call.replaceAll(/(?<![.\w'])\b([abs])\b(?!')/g, `${name}.$1`);
    return this.#any(
      () => `SELECT ${named(byRow)} AS a, ${named(byPeers)} AS b, s ${from}`,
      () => `SELECT a, ${named(byPeers)} AS b, s ${from}`,
      () =>
        `SELECT a, b, s ${from} QUALIFY ${dice.chance(0.5) ? byRow : `ROW_NUMBER() OVER (${total})`} <= ${dice.int(1, 2)}`,
    );
  }

  #firsts(depth) {
    const { dice } = this;
    const { sql } = this.#source(depth);
    const columns = dice.shuffled(["a", "b", "s"]);
    const order = `ORDER BY ${this.#order(columns)}`;
    return this.#any(
      () => `SELECT DISTINCT ON (${columns.slice(0, dice.int(1, 2))}) a, b, s FROM ${sql} ${order}`,
      () => `SELECT a, b, s FROM ${sql} ${order} LIMIT ${dice.int(0, 4)}${this.#maybe(0.3, () => " OFFSET 1")}`,
    );
  }

  /** A subquery in an expression of `scope`. `items` makes its select list. */
  #subquery({ own, depth }, items) {
    const { dice } = this;
    const tie = (inner) => this.#maybe(0.6, () => this.#equality(dice.pick(own), dice.pick(inner.own)));
    const { scope, from } = this.#from(depth - 1, dice.chance(0.4) ? own : [], tie);
    return `(SELECT ${items(scope)} ${from})`;
  }

  #column({ own, outer }, names) {
    return `${this.dice.pick([...own, ...own, ...outer])}.${this.dice.pick(names)}`;
  }

  #integer(scope) {
    const { dice } = this;
    const column = () => this.#column(scope, ["a", "b"]);
    if (dice.chance(0.6)) return column();
    return this.#any(
      () => String(dice.int(0, 3)),
      () => `(${this.#integer(scope)} ${dice.pick(["+", "-", "*"])} ${column()})`,
      () => `${dice.pick(["COALESCE", "NULLIF", "GREATEST", "LEAST"])}(${this.#integer(scope)}, ${column()})`,
      () => `CASE WHEN ${this.#condition(scope)} THEN ${column()} ELSE ${this.#number()} END`,
      () => dice.pick([`LENGTH(${this.#text(scope)})`, `STRPOS(${this.#text(scope)}, 'y')`]),
      () => `DATE_PART('${dice.pick(["day", "dow", "month"])}', DATE '2024-02-27' + ${column()}::INTEGER)`,
      scope.depth > 0 && (() => this.#subquery(scope, (inner) => this.#aggregate(inner))),
      scope.depth > 0 && (() => `(SELECT k.b FROM keyed k WHERE k.a = ${dice.pick(scope.own)}.b)`),
    );
  }

  #text(scope) {
    const { dice } = this;
    const column = this.#column(scope, ["s"]);
    if (dice.chance(0.7)) return column;
    return dice.pick([
      dice.pick(TEXTS),
      `UPPER(${column})`,
      `CONCAT(${column}, ${this.#column(scope, ["a", "s"])})`,
      `(${column} || 'y')`,
      `LEFT(${column}, 1)`,
      `COALESCE(${column}, 'x')`,
    ]);
  }

  #condition(scope) {
    const { dice } = this;
    const [value, not] = [() => this.#integer(scope), () => this.#maybe(0.4, () => "NOT ")];
    const values = () => this.#subquery(scope, (inner) => this.#integer(inner));
    const asksSubquery = () =>
      this.#any(
        () => `${value()} ${not()}IN ${values()}`,
        () => `${not()}EXISTS ${values()}`,
        () => `${value()} ${dice.pick(COMPARISONS)} ${dice.pick(["ANY", "ALL"])} ${values()}`,
      );
    const condition = this.#any(
      () => `${value()} ${dice.pick(COMPARISONS)} ${value()}`,
      () => `${value()} ${dice.pick(COMPARISONS)} ${dice.int(0, 4)}`,
      () => `${value()} IS ${not()}${dice.chance(0.5) ? "NULL" : `DISTINCT FROM ${value()}`}`,
      () => `${value()} ${not()}${dice.pick([`IN (1, ${this.#number()})`, "BETWEEN 1 AND 3"])}`,
      () => `${this.#text(scope)} ${not()}${dice.pick(["LIKE", "ILIKE"])} ${dice.pick(["'x%'", "'%y'", "'_'"])}`,
      () => `${not()}${this.#condition({ ...scope, depth: 0 })} ${dice.pick(["AND", "OR"])} ${this.#condition(scope)}`,
      scope.depth > 0 && asksSubquery,
      scope.depth > 0 && asksSubquery,
    );
    return `(${condition})`;
  }
}
