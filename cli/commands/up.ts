import { ownTokenFile } from "../../launcher/contact.ts";
import { LocalCluster } from "../../launcher/local-cluster.ts";
import { createLogger } from "../../shared/base/log.ts";
import type { HttpOptions } from "../http-settings.ts";
import { print } from "../print.ts";

interface Options extends HttpOptions {
  readonly dir: string;
  readonly nodes?: number;
  readonly replicas?: number;
  readonly memory: string;
}

export async function up({ dir, ...options }: Options): Promise<void> {
  const log = await createLogger("up");
  const cluster = await LocalCluster.start(dir, {
    ...options,
    onRestart: (why) => log.warn(`${why}; starting it again`),
  });
  const signalled = new Promise<void>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => resolve());
  });
  if (cluster.token !== undefined)
    log.info(`this system cannot say who is calling, so clients without --dir need the token in ${ownTokenFile(dir)}`);
  print(`ready ${cluster.url}`);
  await signalled;
  await cluster.stop();
}
