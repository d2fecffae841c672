import { LocalCluster } from "../../launcher/local-cluster.ts";
import { createLogger } from "../../shared/runtime/log.ts";
import { print } from "../terminal.ts";

interface Options {
  readonly dir: string;
  readonly nodes?: number;
  readonly port: number;
  readonly memory: string;
}

export async function up({ dir, nodes, port, memory }: Options): Promise<void> {
  const log = await createLogger("up");
  const cluster = await LocalCluster.start(dir, {
    nodes,
    port,
    memory,
    onRestart: (why) => log.warn(`${why}; starting it again`),
  });
  const signalled = new Promise<undefined>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => resolve(undefined));
  });
  print(`ready ${cluster.url}`);
  const failure = await Promise.race([signalled, cluster.ended]);
  await cluster.stop();
  if (failure) throw failure;
}
