/**
 * A catalog's URL, read as libpq reads it. The parser of `pg` takes one host, and gives `sslmode` other meanings.
 *
 *     postgresql://me:secret@a:5432,[::1]/db?sslmode=require     postgresql:///db?host=/var/run/postgresql
 *     host=a,b dbname=db password='a secret'
 *
 * No message repeats a value, as any of them may be a piece of a password that was not encoded.
 */
import { fail } from "../../../shared/base/errors.ts";

/** Each parameter that is honoured, with the variable that it defaults to. */
const VARIABLES = {
  host: "PGHOST",
  hostaddr: "PGHOSTADDR",
  port: "PGPORT",
  dbname: "PGDATABASE",
  user: "PGUSER",
  password: "PGPASSWORD",
  passfile: "PGPASSFILE",
  options: "PGOPTIONS",
  application_name: "PGAPPNAME",
  connect_timeout: "PGCONNECT_TIMEOUT",
  target_session_attrs: "PGTARGETSESSIONATTRS",
  channel_binding: "PGCHANNELBINDING",
  gssencmode: "PGGSSENCMODE",
  sslmode: "PGSSLMODE",
  sslnegotiation: "PGSSLNEGOTIATION",
  sslrootcert: "PGSSLROOTCERT",
  sslcrl: "PGSSLCRL",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  sslpassword: undefined,
  ssl_min_protocol_version: "PGSSLMINPROTOCOLVERSION",
  ssl_max_protocol_version: "PGSSLMAXPROTOCOLVERSION",
} as const;

/** These change neither which catalog is reached nor how safely. The lease has its own ways to notice a dead server. */
const WITHOUT_EFFECT =
  /^(?:keepalives(?:_idle|_interval|_count)?|tcp_user_timeout|client_encoding|fallback_application_name|load_balance_hosts|sslcompression|sslsni|krbsrvname|gsslib)$/;

type Name = keyof typeof VARIABLES;
export type ConnectionSettings = { readonly [name in Name]?: string };

const URI = /^postgres(?:ql)?:\/\/(?:([^/:]*?)(?::([^/]*))?@)?([^/?@]*)(?:\/([^?@]*))?(?:\?(.*))?$/s;
const HOST_AND_PORT = /^(?:\[([^\]]+)\]|([^:[\]]*))(?::(\d*))?$/;
const KEYWORD_AND_VALUE = /\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?!')(?:[^\s\\]|\\.)*))\s*/gsy;

export function parseConnectionString(text: string, environment = process.env): ConnectionSettings {
  const parameters: { [name in Name]?: string } = {};
  for (const [name, variable] of Object.entries(VARIABLES))
    if (isName(name) && variable && environment[variable]) parameters[name] = environment[variable];
  for (const [name, value] of /^\s*\w+\s*=/.test(text) ? keywordPairs(text) : uriPairs(text)) {
    if (name === "ssl" && value === "true") parameters.sslmode = "require";
    else if (isName(name)) parameters[name] = value || undefined;
    else if (!WITHOUT_EFFECT.test(name))
      fail(
        "bad_input",
        `the catalog's URL cannot have the parameter ${name}; it can have ${Object.keys(VARIABLES).join(", ")}`,
      );
  }
  return parameters;
}

/** The value of a parameter that has a few to choose from. */
export function choiceOf<const Choice extends string>(
  parameters: ConnectionSettings,
  name: Name,
  choices: readonly Choice[],
): Choice | undefined {
  if (parameters[name] === undefined) return undefined;
  return (
    choices.find((choice) => choice === parameters[name]) ??
    fail("bad_input", `the catalog's ${name} must be one of ${choices.join(", ")}`)
  );
}

function isName(name: string): name is Name {
  return Object.hasOwn(VARIABLES, name);
}

function uriPairs(text: string): string[][] {
  const [, user, password, hosts, dbname, query = ""] = URI.exec(text) ?? malformed();
  const places = hosts.split(",").map((place) => HOST_AND_PORT.exec(place) ?? malformed());
  const host = places.map(([, ipv6, name]) => ipv6 ?? name).join();
  const port = places.map(([, , , digits]) => digits).join();
  const named = query
    .split("&")
    .filter(Boolean)
    .map((pair) => /^(\w+)=(.*)$/s.exec(pair)?.slice(1) ?? malformed());
  const positional = Object.entries({ user, password, host, port, dbname }).filter(([, value]) => value);
  try {
    return [...positional, ...named].map(([name, value]) => [name, decodeURIComponent(value)]);
  } catch {
    return malformed();
  }
}

function keywordPairs(text: string): string[][] {
  const pairs = [...text.matchAll(KEYWORD_AND_VALUE)];
  if (pairs.map(([whole]) => whole).join("") !== text)
    fail("bad_input", "the catalog's settings must be like host=a dbname=b password='c d'");
  return pairs.map(([, name, quoted, bare]) => [name, (quoted ?? bare).replace(/\\(.)/gs, "$1")]);
}

function malformed(): never {
  return fail(
    "bad_input",
    "the catalog's URL must be like postgres://user:password@host:5432/database, with any / ? @ & or % in a part percent-encoded",
  );
}
