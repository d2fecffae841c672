import { entryOf, sumOf } from "../../../shared/base/collections.ts";
import type { Activity } from "../../../shared/wire/protocol/usage.ts";
import { type Catalog, headingOf, type ViewDefinition } from "../../catalog/index.ts";
import type { Ending, OpenRequest, Transaction } from "../../storage/index.ts";
import type { Account, EventOf } from "../events.ts";

/** Clients beyond this many share one account. */
const MOST_CLIENTS = 500;
const OTHERS = "(others)";

interface Share {
  readonly account: Account;
  readonly cpu: number;
  readonly network: number;
}

/** What the nodes have spent for each client, and the same again by the view or array that it was spent on. */
export class Accounts {
  hasChanged = false;
  private readonly accounts = new Map<string, Account>();
  /** For each request that has ended: the accounts that pay for the work which nodes report on it later. */
  private readonly shares = new WeakMap<OpenRequest, readonly Share[]>();
  private clients = 0;

  constructor(private sinceDateMs: number) {}

  /** Carries on from the totals of an earlier coordinator. */
  resume({ sinceDateMs, accounts }: EventOf<"charges">): void {
    this.sinceDateMs = sinceDateMs;
    for (const account of accounts) Object.assign(this.accountOf(account.kind, account.name), structuredClone(account));
  }

  /** Views and arrays that have been dropped are forgotten. Their clients still owe what they cost. */
  totals(catalog: Catalog): Pick<EventOf<"charges">, "sinceDateMs" | "accounts"> {
    this.hasChanged = false;
    for (const [key, { kind, name, rows }] of this.accounts) {
      if (kind !== "client" && catalog.find(name)?.kind !== kind) this.accounts.delete(key);
      for (const array of Object.keys(rows)) if (!catalog.arrays.has(Number(array))) delete rows[array];
    }
    return { sinceDateMs: this.sinceDateMs, accounts: structuredClone([...this.accounts.values()]) };
  }

  charge(request: OpenRequest, cpuMs: number, peerBytes: number): void {
    const client = this.accountOf("client", request.client);
    client.cpuMs += cpuMs;
    client.networkBytes += peerBytes;
    this.shareOut(this.shares.get(request) ?? [], cpuMs, peerBytes);
    this.hasChanged = true;
  }

  /** Shares out a request's cost among its array and views. Which of them it worked for is known only at its end. */
  close(request: OpenRequest, { outcome, batch }: Ending, catalog: Catalog): void {
    const { asking, transaction, fedBytes } = request;
    const client = this.accountOf("client", request.client);
    client.requests++;
    client.networkBytes += fedBytes;
    this.hasChanged = true;
    const relation = asking.subject === undefined ? undefined : catalog.find(asking.subject);
    if (!relation || !transaction) return;

    const { id, name } = headingOf(relation);
    const own = this.accountOf(relation.kind, name);
    own.networkBytes += fedBytes;
    if (batch && !batch.duplicate) client.rows[id] = (client.rows[id] ?? 0) + batch.rows;
    const ofViews = outcome === "done" && batch ? this.viewsShares(transaction, catalog.viewsOn(id)) : [];
    const rest = (part: "cpu" | "network"): number => Math.max(0, 1 - sumOf(ofViews, (share) => share[part]));
    const shares = [...ofViews, { account: own, cpu: rest("cpu"), network: rest("network") }];
    for (const { account } of shares) account.requests++;
    this.shares.set(request, shares);
    this.shareOut(shares, request.cpuMs, request.peerBytes);
  }

  /** Each view's share of a batch: joins and traffic between nodes go by the view's work, and merges equally. */
  private viewsShares({ profile: { ledger } }: Transaction, views: readonly ViewDefinition[]): Share[] {
    const shareOf = (activity: Activity): number =>
      sumOf(ledger.measured, ({ spent }) => spent[activity].ms) / (sumOf(ledger.measured, ({ cpuMs }) => cpuMs) || 1);
    const allWork = sumOf(ledger.workByOwner.values(), (work) => work) || 1;
    return views.map(({ name }) => {
      const work = (ledger.workByOwner.get(`the view ${name}`) ?? 0) / allWork;
      const cpu = shareOf("join") * work + shareOf("merge") / views.length;
      return { account: this.accountOf("view", name), cpu, network: work };
    });
  }

  private shareOut(shares: readonly Share[], cpuMs: number, bytes: number): void {
    for (const { account, cpu, network } of shares) {
      account.cpuMs += cpu * cpuMs;
      account.networkBytes += network * bytes;
    }
  }

  private accountOf(kind: Account["kind"], name: string): Account {
    const key = `${kind} ${name}`;
    const known = this.accounts.get(key);
    if (known) return known;
    if (kind === "client" && name !== OTHERS && this.clients++ >= MOST_CLIENTS) return this.accountOf(kind, OTHERS);
    return entryOf(this.accounts, key, () => ({ kind, name, requests: 0, cpuMs: 0, networkBytes: 0, rows: {} }));
  }
}
