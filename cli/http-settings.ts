import { createSecureContext } from "node:tls";
import type { HttpSettings } from "../coordinator/http/server.ts";
import { fail, messageOf } from "../shared/errors.ts";
import { readTokens } from "../shared/secrets/folder.ts";
import { requireLoopback } from "../shared/transport/address.ts";
import { readOptionFile } from "./option-file.ts";

export interface HttpOptions {
  readonly host: string;
  readonly port: number;
  readonly secrets?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
}

/** HTTP is served only once the nodes have come, which is too late to hear of a mistake. So all is checked here. */
export async function httpSettingsOf({ host, port, secrets, tlsCert, tlsKey }: HttpOptions): Promise<HttpSettings> {
  if (secrets === undefined) requireLoopback(host, `--host ${host}`);
  return {
    host: host === "*" ? "0.0.0.0" : host,
    port,
    tokens: secrets === undefined ? undefined : readTokens(secrets),
    tls: tlsCert === undefined && tlsKey === undefined ? undefined : await readTls(tlsCert, tlsKey),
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
