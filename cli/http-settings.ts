import { createSecureContext } from "node:tls";
import type { HttpSettings } from "../coordinator/server/http/server.ts";
import { fail, messageOf } from "../shared/base/errors.ts";
import { readTokens } from "../shared/wire/secrets/folder.ts";
import { isLoopback, requireLoopback } from "../shared/wire/transport/address.ts";
import { readOptionFile } from "./options.ts";

export interface HttpOptions {
  readonly host: string;
  readonly port: number;
  readonly pgPort?: number;
  readonly secrets?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  /** False with `--no-tls`. */
  readonly tls: boolean;
}

/**
 * Checks the HTTP options at once. The server starts only when the nodes have joined, which is late to report a
 * mistake.
 */
export async function httpSettingsOf(options: HttpOptions): Promise<HttpSettings> {
  const { host, port, secrets, tlsCert, tlsKey } = options;
  if (secrets === undefined) requireLoopback(host, `--host ${host}`);
  const hasTls = tlsCert !== undefined || tlsKey !== undefined;
  if (hasTls && !options.tls) fail("bad_input", "--no-tls cannot go with --tls-cert or --tls-key");
  if (!hasTls && options.tls && !isLoopback(host))
    fail(
      "unauthorized",
      `--host ${host} is not on loopback, so tokens and rows need TLS; give --tls-cert and --tls-key, or --no-tls if a proxy or the network encrypts them`,
    );
  return {
    host: host === "*" ? "0.0.0.0" : host,
    port,
    tokens: secrets === undefined ? undefined : readTokens(secrets),
    tls: hasTls ? await readTls(tlsCert, tlsKey) : undefined,
  };
}

async function readTls(certFile?: string, keyFile?: string): Promise<HttpSettings["tls"]> {
  if (certFile === undefined || keyFile === undefined) fail("bad_input", "give both --tls-cert and --tls-key");
  const tls = { cert: await readOptionFile("--tls-cert", certFile), key: await readOptionFile("--tls-key", keyFile) };
  try {
    createSecureContext(tls);
  } catch (error) {
    fail("bad_input", `${certFile} and ${keyFile} are not a PEM certificate and its key: ${messageOf(error)}`);
  }
  return tls;
}
