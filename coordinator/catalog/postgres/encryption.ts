/** What libpq's `sslmode` and its neighbours mean, as options of Node.js's TLS. */
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type ConnectionOptions, checkServerIdentity } from "node:tls";
import pg from "pg";
import { fail, messageOf } from "../../../shared/base/errors.ts";
import { type ConnectionSettings, choiceOf } from "./connection-string.ts";

const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;
const VERSIONS = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"] as const;
const DEFAULT_FILES = {
  sslrootcert: "root.crt",
  sslcrl: "root.crl",
  sslcert: "postgresql.crt",
  sslkey: "postgresql.key",
} as const;

/** The ways to connect to `host` over TCP, in the order in which they are tried. False is one without TLS. */
export function encryptionsOf(parameters: ConnectionSettings, host: string): (ConnectionOptions | false)[] {
  const trustsSystem = parameters.sslrootcert === "system";
  const mode = choiceOf(parameters, "sslmode", MODES) ?? (trustsSystem ? "verify-full" : "prefer");
  if (trustsSystem && mode !== "verify-full")
    fail(
      "bad_input",
      "the catalog's sslrootcert=system needs sslmode=verify-full, as anyone can get a public certificate",
    );
  if (mode === "disable") return [false];
  const ca = trustsSystem ? undefined : fileOf(parameters, "sslrootcert");
  if (mode === "verify-ca" && !ca) fail("bad_input", "the catalog's sslmode=verify-ca needs sslrootcert");
  const cert = fileOf(parameters, "sslcert");
  const tls: ConnectionOptions = {
    ca,
    crl: ca && fileOf(parameters, "sslcrl"),
    cert,
    key: cert && fileOf(parameters, "sslkey"),
    passphrase: parameters.sslpassword,
    minVersion: choiceOf(parameters, "ssl_min_protocol_version", VERSIONS),
    maxVersion: choiceOf(parameters, "ssl_max_protocol_version", VERSIONS),
    // In every mode, a root certificate that is there is used.
    rejectUnauthorized: mode === "verify-full" || ca !== undefined,
    checkServerIdentity: (_, shown) => (mode === "verify-full" ? checkServerIdentity(host, shown) : undefined),
  };
  if (mode === "allow") return [false, tls];
  return mode === "prefer" ? [tls, false] : [tls];
}

/** A file that is named must be there, and one in ~/.postgresql may be. */
function fileOf(parameters: ConnectionSettings, name: keyof typeof DEFAULT_FILES): Buffer | undefined {
  const path = parameters[name] ?? join(homedir(), ".postgresql", DEFAULT_FILES[name]);
  try {
    return parameters[name] === undefined && !existsSync(path) ? undefined : readFileSync(path);
  } catch (error) {
    return fail("bad_input", `cannot read the catalog's ${name}: ${messageOf(error)}`);
  }
}

/** For `channel_binding=require`. `pg` binds the channel if the server offers to, but goes on if it does not. */
export class ChannelBoundClient extends pg.Client {
  constructor(config?: pg.ClientConfig) {
    super(config);
    const { connection } = this;
    const refuse = (): unknown => connection.stream.destroy(new Error("the server did not use channel binding"));
    let isBound = false;
    // These listeners come before those of `pg`, so no password is sent.
    connection
      .on("authenticationCleartextPassword", refuse)
      .on("authenticationMD5Password", refuse)
      .on("authenticationSASL", ({ mechanisms }) => mechanisms.includes("SCRAM-SHA-256-PLUS") || refuse())
      .on("authenticationSASLFinal", () => (isBound = true))
      .on("authenticationOk", () => isBound || refuse());
  }
}
