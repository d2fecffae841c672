import { startNode } from "../../node-server/node.ts";
import { bytesIn } from "../options.ts";
import { runServer } from "../server-process.ts";

interface Options {
  readonly id: string;
  readonly dir: string;
  readonly coordinator: string;
  readonly listen: string;
  readonly memory: string;
}

export function node({ id, dir, coordinator, listen, memory }: Options): Promise<void> {
  return runServer(id, dir, async (environment) => {
    const server = await startNode(
      { id, address: listen, coordinators: [coordinator], cacheBytes: bytesIn(memory) / 2 },
      environment,
    );
    environment.log.info(`announcing itself to the coordinator at ${coordinator}`);
    return server.stop;
  });
}
