import { checkLimit } from "../../../../shared/base/limits.ts";
import { refuse } from "../errors.ts";
import type { Named, Portal } from "./portals.ts";
import { MODES, type Settings, type Values } from "./settings.ts";
import type { ClientTransaction } from "./transaction.ts";

interface Savepoint {
  readonly name: string;
  readonly mark: number;
  readonly portals: readonly Portal[];
  readonly settings: Values;
  readonly locals: ReadonlyMap<string, string | undefined>;
}

/** The statements from a `BEGIN` on, and what a rollback would go back to. Its modes are among the settings. */
export class ExplicitTransaction {
  /** After an error, it takes nothing but a rollback. */
  hasFailed = false;
  private readonly savepoints: Savepoint[] = [];
  private readonly firstSettings: Values;
  /** The settings that `SET LOCAL` has changed, each with the value that it gets back at the end. */
  private locals = new Map<string, string | undefined>();

  constructor(
    private readonly transaction: ClientTransaction,
    private readonly settings: Settings,
    private readonly portals: Named<Portal>,
  ) {
    this.firstSettings = settings.values;
    for (const name of MODES) settings.set(name, settings.values.get(`default_${name}`));
  }

  /** To be called before a setting changes. */
  willSet(name: string, isLocal = false): void {
    if (!isLocal) this.locals.delete(name);
    else if (!this.locals.has(name) && this.settings.values.has(name))
      this.locals.set(name, this.settings.values.get(name));
  }

  async save(name: string): Promise<void> {
    checkLimit(this.savepoints.length + 1, "savepoints", "the number of savepoints in a transaction");
    await this.transaction.checkRows();
    const { transaction, portals, settings, locals } = this;
    this.savepoints.push({
      name,
      mark: transaction.mark,
      portals: portals.all,
      settings: settings.values,
      locals: new Map(locals),
    });
  }

  /** A bad row must fail while its savepoint is still there. */
  async release(name: string): Promise<void> {
    await this.transaction.checkRows();
    this.savepoints.length = this.placeOf(name);
  }

  rollBackTo(name: string): void {
    const place = this.placeOf(name);
    const { mark, portals, settings, locals } = this.savepoints[place];
    this.savepoints.length = place + 1;
    this.transaction.cutBackTo(mark);
    this.portals.clear(portals);
    this.settings.values = settings;
    this.locals = new Map(locals);
    this.hasFailed = false;
  }

  /** Leaves the settings as they are to be after it. */
  end(hasCommitted: boolean): void {
    if (hasCommitted) for (const [name, value] of this.locals) this.settings.set(name, value);
    else this.settings.values = this.firstSettings;
  }

  private placeOf(name: string): number {
    const place = this.savepoints.findLastIndex((each) => each.name === name);
    return place >= 0 ? place : refuse("noSavepoint", `there is no savepoint ${name}`);
  }
}
