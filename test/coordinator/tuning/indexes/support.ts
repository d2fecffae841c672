import { seededRandom } from "../../../../shared/base/runtime/random.ts";
import { TestCluster } from "../../../support/cluster.ts";

export const ROWS = 20_000;

/** `stars` has `rows` detections of a tenth as many objects, each of which stays in one place. */
export async function skyCluster({ rows = ROWS, settings = "", ...options } = {}) {
  const cluster = await TestCluster.start(options);
  await cluster.sql(`${settings}; CREATE ARRAY stars <id:int, object:int, name:string, mag:double, band:string>
    [x=0,999,250; y=0,999,250] DUPLICATES`);
  await cluster.batch("stars", detections(0, rows));
  return cluster;
}

export function detections(from, count) {
  const lines = Array.from({ length: count }, (_, i) => {
    const id = from + i;
    const object = Math.floor(id / 10);
    const place = seededRandom(object);
    const [x, y] = [place(), place()].map((share) => Math.floor(1000 * share));
    return [x, y, id, object, `ZTF${object}`, 10 + ((id * 7919) % 100_003) / 10_000, "gri"[id % 3]].join();
  });
  return ["x,y,id,object,name,mag,band", ...lines].join("\n");
}

/** Records the coordinator's calls from now on. */
export function spyOnCalls(cluster) {
  const { rpc } = cluster.coordinator.database.members;
  const calls = [];
  const call = rpc.call.bind(rpc);
  rpc.call = (to, method, body, job) => {
    // The doctor pings every second, whatever else goes on.
    if (method !== "ping") calls.push({ to, method, body });
    return call(to, method, body, job);
  };
  return calls;
}

export async function listed(cluster, columns = "name, origin, state") {
  return cluster.rows(`SELECT ${columns} FROM sys.indexes ORDER BY name`);
}
