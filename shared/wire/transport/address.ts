import { BlockList, isIP } from "node:net";
import { fail } from "../../base/errors.ts";

/** Where a process listens. With secrets a node's address also names its key, as in `tcp://192.0.2.2:7072#n1`. */
export interface Address {
  /** An IP address without brackets, a host name, or `*`. */
  readonly host: string;
  /** Digits, or `*` for any free one. */
  readonly port: string;
  readonly keyName?: string;
}

const FORM = /^tcp:\/\/(?:\[([\da-f:.]+)\]|([\w.-]+|\*)):(\d{1,5}|\*)(?:#(.+))?$/i;

export function parseAddress(text: string): Address {
  const [, ipv6, host = ipv6, port, keyName] =
    FORM.exec(text) ?? fail("bad_input", `${text} is not an address like tcp://127.0.0.1:7071`);
  return { host, port, keyName };
}

export function formatAddress({ host, port, keyName }: Address): string {
  return `tcp://${isIP(host) === 6 ? `[${host}]` : host}:${port}${keyName === undefined ? "" : `#${keyName}`}`;
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

const WILDCARD = new BlockList();
WILDCARD.addAddress("0.0.0.0");
WILDCARD.addAddress("::", "ipv6");

function holds(list: BlockList, host: string): boolean {
  return isIP(host) !== 0 && list.check(host, isIP(host) === 6 ? "ipv6" : "ipv4");
}

/** No other name is looked up, as whoever owns a name decides where it leads, and may change that. */
export function isLoopback(host: string): boolean {
  return host === "127.0.0.1" || host.toLowerCase() === "localhost" || holds(LOOPBACK, host);
}

export function isWildcard(host: string): boolean {
  return host === "*" || holds(WILDCARD, host);
}

/** For a process that has no secrets. `what` names the option or the peer that `host` comes from. */
export function requireLoopback(host: string, what: string): void {
  if (!isLoopback(host))
    fail(
      "unauthorized",
      `${what} is not on loopback, so it needs secrets; make them with "arrayview secrets DIR", and give --secrets DIR`,
    );
}
