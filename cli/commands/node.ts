import { startNode } from "../../node-server/server/node.ts";
import { limitProcess } from "../../shared/base/runtime/process-memory.ts";
import { parseAddress, requireLoopback } from "../../shared/wire/transport/address.ts";
import { bytesIn } from "../options.ts";
import { runServer, type ServerOptions, tellLauncher } from "../server-process.ts";

interface Options extends ServerOptions {
  readonly id: string;
  readonly coordinator: string;
  readonly memory: string;
}

export function node(options: Options): Promise<void> {
  const { id, coordinator, listen, memory, secrets } = options;
  return runServer(id, options, async (environment) => {
    const coordinators = coordinator.split(",").map((address) => address.trim());
    for (const address of coordinators) {
      const { host } = parseAddress(address);
      if (secrets === undefined) requireLoopback(host, `--coordinator ${address}`);
    }
    if (bytesIn(memory) < 2 ** 30 && !(Number(process.env.MALLOC_MMAP_THRESHOLD_) <= 2 ** 15))
      environment.log.warn(`to stay within ${memory}, start this node with MALLOC_MMAP_THRESHOLD_=32768`);
    const server = await startNode(
      { id, address: listen, coordinators, ...limitProcess(bytesIn(memory)) },
      environment,
    );
    environment.log.info(`announcing itself to the coordinator at ${coordinator}`);
    return { stop: server.stop, ended: server.retired.then(() => tellLauncher({ kind: "retired" })) };
  });
}
