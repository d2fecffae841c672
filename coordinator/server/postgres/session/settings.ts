/** The settings of one connection, under PostgreSQL's names. None of them reaches the cluster. */
import { checkLimit } from "../../../../shared/base/limits.ts";
import { parseInterval } from "../../../../shared/data/values/intervals.ts";
import { noSuch } from "../../../catalog/index.ts";
import { VERSION } from "../dialect/relations.ts";
import { refuse } from "../errors.ts";

interface Setting {
  readonly initial: string;
  /** The name under which clients are told of its value, if they are. */
  readonly reportedAs?: string;
  /** The value that a text stands for, or undefined if that cannot be honoured. By default any text will do. */
  read?(text: string): string | undefined;
}

export type Values = ReadonlyMap<string, string>;

/** These tune what arrayview does not have. They are kept, and shown again. */
const INERT =
  "bytea_output check_function_bodies enable_seqscan extra_float_digits geqo idle_in_transaction_session_timeout idle_session_timeout jit lc_messages lc_monetary lc_numeric lc_time lock_timeout maintenance_work_mem max_parallel_workers_per_gather row_security synchronous_commit transaction_timeout work_mem xmloption";

function only(initial: string, pattern: RegExp, reportedAs?: string): Setting {
  return { initial, reportedAs, read: (text) => (pattern.test(text) ? initial : undefined) };
}

function fixed(initial: string, reportedAs?: string): Setting {
  return { initial, reportedAs, read: () => undefined };
}

function readSwitch(text: string): string | undefined {
  return /^(on|true|yes|1)$/i.test(text) ? "on" : /^(off|false|no|0)$/i.test(text) ? "off" : undefined;
}

function millisecondsIn(text: string): number {
  return /^\d+$/.test(text) ? Number(text) : Number(parseInterval(text.replace(/(?<=\d *)d$/, "day"))) / 1000;
}

/** The settings that are a transaction's own. Each begins as the one with `default_` in front. */
export const MODES = ["transaction_isolation", "transaction_read_only"] as const;
export type Modes = Partial<Record<(typeof MODES)[number], string>>;

/** Reads see one version at any level. A level only says which writes must be refused. */
const LEVEL: Setting = {
  initial: "read committed",
  read: (text) => /^(read (un)?committed|repeatable read|serializable)$/.exec(text.toLowerCase())?.[0],
};

const KNOWN = new Map<string, Setting>(
  Object.entries({
    application_name: { initial: "", reportedAs: "application_name" },
    client_encoding: only("UTF8", /^(utf-?8|unicode|sql_ascii)$/i, "client_encoding"),
    client_min_messages: { initial: "notice", read: (text) => text.toLowerCase() },
    datestyle: only("ISO, MDY", /^iso\b/i, "DateStyle"),
    default_table_access_method: fixed("heap"),
    default_transaction_isolation: LEVEL,
    default_transaction_read_only: { initial: "off", reportedAs: "default_transaction_read_only", read: readSwitch },
    in_hot_standby: fixed("off", "in_hot_standby"),
    integer_datetimes: fixed("on", "integer_datetimes"),
    intervalstyle: only("postgres", /^postgres$/i, "IntervalStyle"),
    is_superuser: fixed("off", "is_superuser"),
    max_identifier_length: fixed("128"),
    max_index_keys: fixed("32"),
    search_path: { initial: "public" },
    server_encoding: fixed("UTF8", "server_encoding"),
    server_version: fixed(VERSION.text, "server_version"),
    server_version_num: fixed(VERSION.number),
    standard_conforming_strings: only("on", /^(on|true)$/i, "standard_conforming_strings"),
    statement_timeout: {
      initial: "0",
      read: (text) => (millisecondsIn(text) >= 0 && millisecondsIn(text) < 2 ** 31 ? text : undefined),
    },
    timezone: { initial: "UTC", reportedAs: "TimeZone" },
    transaction_isolation: LEVEL,
    transaction_read_only: { initial: "off", read: readSwitch },
    ...Object.fromEntries(INERT.split(" ").map((name) => [name, { initial: "" }])),
  } satisfies Record<string, Setting>),
);

export class Settings {
  /** Replaced, never changed in place, so that a transaction can go back to them. */
  values: Values = new Map([...KNOWN].map(([name, { initial }]) => [name, initial]));
  private readonly initial: Values;
  private readonly reported = new Map<string, string>();

  constructor(options: Values) {
    // A client that asks for another encoding is told that it has UTF-8, and follows that.
    for (const [name, value] of options)
      if (name.toLowerCase() !== "client_encoding") this.set(name.toLowerCase(), value);
    this.initial = this.values;
  }

  get timeoutMs(): number {
    return millisecondsIn(this.values.get("statement_timeout") ?? "0");
  }

  /** With no `text`, it goes back to what the connection began with. */
  set(name: string, text?: string): void {
    if (name.includes("."))
      refuse("badSetting", `${name} cannot be set for one connection; SET ${name} = … changes the whole cluster`);
    const { initial, read } = KNOWN.get(name) ?? refuse("noSetting", noSuch("setting", name, [...KNOWN.keys()]));
    checkLimit(text?.length ?? 0, "settingCharacters", `the length of ${name}`);
    const value = text === undefined ? this.initial.get(name) : read ? read(text) : text;
    if (value === undefined) refuse("badSetting", `${name} cannot be ${text} here; its default is ${initial}`);
    this.values = new Map(this.values).set(name, value);
  }

  /** `prefix` is `default_` for those of later transactions. */
  setModes(modes: Modes, prefix = ""): void {
    for (const [name, value] of Object.entries(modes)) this.set(prefix + name, value);
  }

  resetAll(): void {
    this.values = new Map([
      ...this.initial,
      ...[...this.values].filter(([name]) => MODES.some((mode) => mode === name)),
    ]);
  }

  /** The reported settings that have changed since the last call. */
  *changedSettings(): Generator<[name: string, value: string]> {
    for (const [name, { reportedAs }] of KNOWN) {
      const value = this.values.get(name) ?? "";
      if (!reportedAs || this.reported.get(name) === value) continue;
      this.reported.set(name, value);
      yield [reportedAs, value];
    }
  }
}
