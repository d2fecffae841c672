/**
 * A cluster with a host for each process, started with `arrayview coordinator` and `arrayview node`. Nothing restarts a
 * process.
 */

import { type ChildProcess, spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Session } from "../../client/session.ts";
import { TOKEN_FILES } from "../../shared/wire/secrets/folder.ts";
import { makeSecrets } from "../../shared/wire/secrets/make.ts";
import { inScratchFolder } from "./cluster.ts";
import { type Host, Switch, stop } from "./hosts.ts";
import { untilWhole } from "./trial.ts";

export interface Hosted {
  readonly session: Session;
  readonly folder: string;
  readonly coordinator: Host;
  readonly nodes: readonly Host[];
}

export const NODE_PORT = 7072;
const COMMAND_LINE = fileURLToPath(new URL("../../cli/main.js", import.meta.url));

export function onHostedCluster(
  ids: readonly string[],
  replicas: number,
  work: (on: Hosted) => Promise<void>,
): Promise<void> {
  return inScratchFolder(async (folder) => {
    const secrets = join(folder, "secrets");
    await makeSecrets(secrets, ids);
    const token = await readFile(join(secrets, TOKEN_FILES.write), "utf8");
    const servers: ChildProcess[] = [];
    const start = ({ name, enter: [program, ...enter] }: Host, command: string): void => {
      const args = [...command.split(" "), "--dir", join(folder, name), "--secrets", secrets];
      const env = { ARRAYVIEW_LOG: "error", ...process.env };
      // With a channel to this process, a server ends when this one does.
      const stdio = ["ignore", "ignore", "inherit", "ipc"] as const;
      servers.push(spawn(program, [...enter, process.execPath, COMMAND_LINE, ...args], { env, stdio: [...stdio] }));
    };
    const network = new Switch();
    try {
      const coordinator = await network.addHost("coordinator");
      const listen = `tcp://${coordinator.address}:7071`;
      start(
        coordinator,
        `coordinator --nodes ${ids.length} --replicas ${replicas} --listen ${listen} --host ${coordinator.address} --no-tls`,
      );
      const nodes: Host[] = [];
      for (const id of ids) {
        const host = await network.addHost(id);
        const own = `tcp://${host.address}:${NODE_PORT}`;
        const binding = nodes.length === 0 ? `tcp://0.0.0.0:${NODE_PORT} --advertise ${own}` : own;
        start(host, `node --id ${id} --coordinator ${listen} --listen ${binding}`);
        nodes.push(host);
      }
      const session = new Session(`http://${coordinator.address}:7070`, undefined, { token });
      await untilWhole(session, ids.length);
      await work({ session, folder, coordinator, nodes }).finally(() => session.close());
    } finally {
      await Promise.all(servers.map(stop));
      await network.close();
    }
  });
}
