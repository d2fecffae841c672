import { lookup } from "node:dns/promises";
import { isIP } from "node:net";

/** Gives the IPv4 address of a host name. */
export type Resolver = (name: string) => Promise<string>;

const systemResolver: Resolver = async (name) => (await lookup(name, 4)).address;

/**
 * The addresses of peers' hosts. libzmq is never given a name: it would look that up on its one I/O thread, and every
 * connection of the process would stand still until the answer came.
 */
export class HostNames {
  private readonly known = new Map<string, string>();
  private readonly pending = new Map<string, Promise<string>>();

  constructor(private readonly resolver = systemResolver) {}

  /**
   * The address that the host was last known to have. Only the first call for a host waits for a name server. Later
   * calls refresh the address in the background.
   */
  async lastAddress(host: string): Promise<string> {
    const current = this.currentAddress(host);
    current.catch(() => undefined);
    return this.known.get(host) ?? current;
  }

  /** A name has one lookup at a time, as Node.js has few threads for them. */
  async currentAddress(host: string): Promise<string> {
    if (isIP(host)) return host;
    const lookingUp = this.pending.get(host) ?? this.resolver(host).finally(() => this.pending.delete(host));
    this.pending.set(host, lookingUp);
    const address = await lookingUp;
    this.known.set(host, address);
    return address;
  }
}
