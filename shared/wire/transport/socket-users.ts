/**
 * Which user of this machine holds the other end of a TCP connection. It knows nothing of what is spoken there.
 *
 * Linux lists each socket with its user in /proc/net/tcp, or in /proc/net/tcp6 if the socket is one for IPv6:
 *
 *     sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
 *      4: 0100007F:D2F0 0100007F:1B9E 01 00000000:00000000 00:00000000 00000000  1000        0 81234
 *
 * A connection within the machine has a row for each end. The other end's row has our two addresses swapped.
 */
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect, createServer, isIPv4, type Socket } from "node:net";
import { endianness } from "node:os";
import { fail } from "../../base/errors.ts";

export const OWN_USER = process.geteuid?.();

const TABLES = [sharedReader("/proc/net/tcp"), sharedReader("/proc/net/tcp6")];
const IPV4_MAPPED = "00000000000000000000ffff";
/** The kernel gives a table a page at a time, and can skip a row if other sockets close meanwhile. */
const READINGS = 3;

const peerUsers = new WeakMap<Socket, Promise<number | undefined>>();

/**
 * The id of the user whose process holds the other end. It is undefined if no process of this machine does, as when
 * the peer has closed its socket. The tables are read once for a connection, however often this is called.
 */
export function peerUser(socket: Socket): Promise<number | undefined> {
  const known = peerUsers.get(socket) ?? lookUpPeer(socket);
  peerUsers.set(socket, known);
  return known;
}

async function lookUpPeer(socket: Socket): Promise<number | undefined> {
  const { remoteAddress, remotePort, localAddress, localPort } = socket;
  if (!remoteAddress || !remotePort || !localAddress || !localPort) return undefined;
  const [theirs, ours] = [spellings(remoteAddress, remotePort), spellings(localAddress, localPort)];
  for (let reading = 0; reading < READINGS; reading++)
    for (const [family, read] of TABLES.entries()) {
      if (!theirs[family] || !ours[family]) continue;
      const [row] = rowsOf(await read(), `${theirs[family]} ${ours[family]}`);
      if (!row) continue;
      // A socket that was closed has no inode, and is listed as root's whoever made it.
      return row.inode !== "0" && (await isStillConnected(socket)) ? row.user : undefined;
    }
  return undefined;
}

/** After a reset, the row may be that of a later connection between the same ports. Writing nothing then fails. */
function isStillConnected(socket: Socket): Promise<boolean> {
  return new Promise((resolve) => socket.write("", (error) => resolve(!error)));
}

/** For a socket that we connected: the users who listen where it leads. It need not have been accepted yet. */
export async function listeningUsers({ remoteAddress, remotePort }: Socket): Promise<number[]> {
  if (!remoteAddress || !remotePort) return [];
  const noPeer = [spellings("0.0.0.0", 0)[0], spellings("::", 0)[1]];
  // As the kernel does, this prefers a listener at the very address to one at a wildcard.
  for (const address of [remoteAddress, ...(spellings(remoteAddress, 0)[0] ? ["0.0.0.0"] : []), "::"])
    for (const [family, read] of TABLES.entries()) {
      const listener = spellings(address, remotePort)[family];
      const rows = listener ? rowsOf(await read(), `${listener} ${noPeer[family]} 0A`) : [];
      if (rows.length > 0) return rows.map(({ user }) => user);
    }
  return [];
}

let trial: Promise<boolean> | undefined;

/** Whether `peerUser` works here. It is tried, as some systems that pass for Linux have no tables, or empty ones. */
export function canTellUsers(): Promise<boolean> {
  trial ??= process.platform === "linux" ? recognisesItself() : Promise.resolve(false);
  return trial;
}

async function recognisesItself(): Promise<boolean> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const address = server.address();
  const caller = connect(typeof address === "object" && address ? address.port : 0, "127.0.0.1");
  const [[accepted]] = await Promise.all([once(server, "connection"), once(caller, "connect")]);
  try {
    return (await peerUser(accepted)) === OWN_USER;
  } finally {
    for (const socket of [caller, accepted]) socket.destroy();
    server.close();
  }
}

/** For a process that has no secrets, and so must know its own user's connections from others'. */
export async function requireKnownUsers(): Promise<void> {
  if (!(await canTellUsers()))
    fail(
      "unauthorized",
      'this system cannot say which user is calling, so a server needs secrets; make them with "arrayview secrets DIR", and give --secrets DIR, or use "arrayview up"',
    );
}

/** For messages. */
export function describeUser(user: number | undefined): string {
  return user === undefined ? "an unknown user" : `user ${user}`;
}

/** An address and port as each of the two tables writes them. Only IPv4 has a spelling in both. */
function spellings(address: string, port: number): [string | undefined, string] {
  const digits = hexOf(address);
  const spell = (hex: string): string => {
    const words = Buffer.from(hex, "hex");
    if (endianness() === "LE") words.swap32();
    return `${words.toString("hex")}:${port.toString(16).padStart(4, "0")}`.toUpperCase();
  };
  return [digits.startsWith(IPV4_MAPPED) ? spell(digits.slice(IPV4_MAPPED.length)) : undefined, spell(digits)];
}

/** The 32 hexadecimal digits of an address as IPv6. */
function hexOf(address: string): string {
  // A URL writes every group in hexadecimal, also those of an IPv4 address, and takes no zone.
  const { hostname } = new URL(`http://[${isIPv4(address) ? "::ffff:" : ""}${address.split("%")[0]}]`);
  const [head, tail = ""] = hostname
    .slice(1, -1)
    .split("::")
    .map((groups) => groups.replace(/([\da-f]+):?/g, (_, group) => group.padStart(4, "0")));
  return head + tail.padStart(32 - head.length, "0");
}

/** The rows that begin with `addresses`. The others are not parsed, as a busy machine has tens of thousands. */
function rowsOf(table: string, addresses: string): { user: number; inode: string }[] {
  const rows = [];
  const start = `: ${addresses} `;
  for (let at = table.indexOf(start); at >= 0; at = table.indexOf(start, at + 1)) {
    const [user, , inode] = table.slice(at, table.indexOf("\n", at)).split(/ +/).slice(7);
    rows.push({ user: Number(user), inode });
  }
  return rows;
}

/**
 * Reading a table takes the kernel some milliseconds. So all who ask during one reading share the next, and a burst of
 * connections costs two. A table that is missing, as without IPv6, is empty.
 */
function sharedReader(path: string): () => Promise<string> {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<string> | undefined;
  return () => {
    next ??= current.then(() => {
      next = undefined;
      const reading = readFile(path, "latin1").catch(() => "");
      current = reading.then(() => undefined);
      return reading;
    });
    return next;
  };
}
