import { type Hosted, NODE_PORT } from "../../harness/hosted-cluster.ts";
import type { Host } from "../../harness/hosts.ts";
import type { Lab } from "./lab.ts";

export interface InLab extends Hosted {
  readonly lab: Lab;
}

export interface Fault {
  readonly name: string;
  /** Set if no batch can pass until the fault is healed. */
  readonly isTotal?: boolean;
  /** Set if it slows packets down, and drops none. */
  readonly leastRoundTripMs?: number;
  inflict(on: InLab): void | Promise<void>;
}

const DELAY_MS = 10;
const JITTER_MS = 5;

export const FAULTS: readonly Fault[] = [
  {
    name: "node-cut-off",
    inflict: ({ lab, coordinator, nodes: [n1, ...others] }) => cut(lab, n1, [coordinator, ...others]),
  },
  { name: "two-nodes-apart", inflict: ({ lab, nodes: [, n2, n3] }) => cut(lab, n2, [n3]) },
  { name: "one-way-packets", inflict: ({ lab, nodes: [n1, n2] }) => lab.drop(n1, n2) },
  // Dropping all packets one way stalls TCP both ways. Here the connections that n1 opens to n3 keep working.
  { name: "one-way-connections", inflict: ({ lab, nodes: [n1, , n3] }) => lab.drop(n3, n1, `tcp dport ${NODE_PORT}`) },
  // The node's heartbeats arrive, so it looks alive, but it receives no request.
  {
    name: "deaf-node",
    inflict: ({ lab, coordinator, nodes: [, n2] }) => lab.drop(coordinator, n2, `tcp dport ${NODE_PORT}`),
  },
  {
    name: "coordinator-cut-off",
    isTotal: true,
    inflict: ({ lab, coordinator, nodes }) => cut(lab, coordinator, nodes),
  },
  {
    name: "packet-loss",
    inflict({ lab, coordinator, nodes }) {
      const hosts = [coordinator, ...nodes];
      for (const from of hosts)
        for (const to of hosts) if (from !== to) lab.drop(from, to, "numgen random mod 100 < 5");
    },
  },
  {
    name: "delay",
    leastRoundTripMs: 2 * (DELAY_MS - JITTER_MS),
    async inflict({ lab, nodes }) {
      for (const node of nodes) await lab.delay(node, DELAY_MS, JITTER_MS);
    },
  },
];

function cut(lab: Lab, host: Host, others: readonly Host[]): void {
  for (const other of others) {
    lab.drop(host, other);
    lab.drop(other, host);
  }
}
