import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

const INSTALLED = "/usr/lib/postgresql";

/** The folder of the newest server that Debian's `postgresql` has installed, if any. */
export const POSTGRES_PROGRAMS = (existsSync(INSTALLED) ? readdirSync(INSTALLED) : [])
  .sort((a, b) => Number(b) - Number(a))
  .map((version) => join(INSTALLED, version, "bin"))
  .find((folder) => existsSync(join(folder, "initdb")));

export const PASSWORD = "open-sesame";

const PRIVATE = { listen_addresses: "127.0.0.1", unix_socket_directories: "", lc_messages: "C" };

/** A free port below the range that the system assigns, so that no outgoing connection takes it before it is used. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 10_000);
    const server = createServer().listen(port, "127.0.0.1");
    if (await once(server, "listening").catch(() => undefined)) return once(server.close(), "close").then(() => port);
  }
}

/** A private server on loopback, in a temporary folder. It does not run until `start` is called. */
export class PostgresServer {
  readonly folder = mkdtempSync(join(tmpdir(), "arrayview-postgres-"));
  private readonly owner = unprivilegedOwner();
  private running?: { child: ChildProcess; exited: Promise<unknown> };

  constructor(
    readonly port: number,
    private readonly settings: Readonly<Record<string, string>>,
  ) {
    const { folder, owner } = this;
    const passwordFile = join(folder, "password");
    writeFileSync(passwordFile, PASSWORD);
    if (owner) for (const path of [folder, passwordFile]) chownSync(path, owner.uid, owner.gid);
    const flags = "-D data -U tester -A scram-sha-256 --pwfile=password --no-locale --no-sync".split(" ");
    execFileSync(program("initdb"), flags, { ...owner, cwd: folder });
  }

  async start(): Promise<void> {
    const settings = Object.entries({ ...PRIVATE, ...this.settings, port: this.port });
    const flags = settings.flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    const child = spawn(program("postgres"), ["-D", "data", ...flags], { ...this.owner, cwd: this.folder });
    const exited = once(child, "exit");
    this.running = { child, exited };
    let said = "";
    await new Promise<void>((resolve, reject) => {
      child.stderr.on("data", (text) => {
        if (said.includes("ready to accept")) return;
        said += text;
        if (said.includes("ready to accept")) resolve();
      });
      exited.then(() => reject(new Error(`PostgreSQL did not start: ${said}`)), reject);
    });
  }

  /** Stops it without a checkpoint, so what it has not written is lost. */
  async crash(): Promise<void> {
    this.running?.child.kill("SIGQUIT");
    await this.running?.exited;
  }

  async remove(): Promise<void> {
    await this.crash();
    rmSync(this.folder, { recursive: true, force: true });
  }

  url(database: string, port = this.port): string {
    return `postgres://tester:${PASSWORD}@127.0.0.1:${port}/${database}`;
  }
}

function program(name: string): string {
  return join(POSTGRES_PROGRAMS ?? "", name);
}

/** PostgreSQL refuses to run as root. */
function unprivilegedOwner(): { uid: number; gid: number } | undefined {
  const idOf = (flag: string): number => Number(execFileSync("id", [flag, "postgres"]));
  return process.getuid?.() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
}
