import { messageOf } from "../../../shared/base/errors.ts";
import { EventFiles } from "../../../shared/base/events/event-files.ts";
import { STARTED_AGAIN } from "../../../shared/base/events/phrases.ts";
import { readOnlyDisk } from "../../../shared/base/runtime/disk.ts";
import type { Finding, Inquiry, SheetName, Sheets } from "../../../shared/wire/protocol/doctor.ts";
import { CATALOG_FILE, Catalog, fileLog } from "../../catalog/index.ts";
import { upgradeInMemory } from "../../ingest/index.ts";
import { finding, isCause } from "../causes.ts";
import { PULSE_MS } from "../collect/collector.ts";
import { judge } from "../diagnose.ts";
import { Facts } from "../facts.ts";
import { findingsOf } from "../findings.ts";
import { shippedModel } from "../model/classify.ts";
import { bareError } from "../model/observe.ts";
import { inquire } from "../questions/inquiry.ts";
import { rowsOfSheet } from "../sheets.ts";
import { EventStore } from "../store.ts";
import { inspect, type ProcessFolder, processFolders } from "./folders.ts";

/** What the doctor can say of a cluster from its folder alone, as of the last thing that was recorded there. */
export class PostMortem {
  private constructor(
    private readonly folder: string,
    private readonly folders: readonly ProcessFolder[],
    readonly facts: Facts,
    private readonly catalogFault?: string,
  ) {}

  static async of(folder: string): Promise<PostMortem> {
    const folders = await processFolders(folder);
    const [events, catalog] = [new EventStore(), new Catalog()];
    let catalogFault: string | undefined;
    for (const { path, names } of folders) {
      const disk = readOnlyDisk(path);
      await events.load(new EventFiles(disk));
      if (!names.includes(CATALOG_FILE)) continue;
      const opening = fileLog(disk)((commit) => catalog.apply(commit));
      await opening
        .then((log) => log.close())
        .then(() => upgradeInMemory(catalog))
        .catch((error) => (catalogFault = messageOf(error)));
    }
    const dateMs = events.latest("pulse")?.dateMs ?? events.latest("log")?.dateMs ?? Date.now();
    return new PostMortem(folder, folders, new Facts(events, catalog, dateMs), catalogFault);
  }

  /** If the cluster `isRunning`, its files may be changing, and so are not checked. */
  async findings(isRunning: boolean): Promise<Finding[]> {
    const { folder, folders, facts, catalogFault } = this;
    const damage = catalogFault === undefined ? [] : [finding("error", "damaged_file", "coordinator", catalogFault)];
    const ofFiles = isRunning ? [] : [...damage, ...(await inspect(folder, folders, facts.catalog))];
    return findingsOf(facts, [...this.ending(isRunning), ...ofFiles, ...this.lastWords()]);
  }

  sheet<Name extends SheetName>(name: Name): Sheets[Name][] {
    return rowsOfSheet(name, this.facts);
  }

  why(request?: string): Inquiry {
    return inquire(this.facts, request);
  }

  /** The reason that each process logged when it had to end. That line may never have reached the coordinator. */
  lastWords(): Finding[] {
    const lines = this.facts.events.between("log").filter(({ message }) => !message.startsWith(STARTED_AGAIN));
    return [...new Map(lines.map((line) => [line.process, line])).values()].flatMap(({ process, message, code }) => {
      if (code === undefined) return [];
      const { cause, confidence } = judge(bareError(message), code, shippedModel());
      // When a process ends with a conflict, the conflict is with the folder that it was given.
      const named = cause === "conflict" ? "node_refused" : isCause(cause) && cause !== "bad_rows" ? cause : "unknown";
      return finding("error", named, process, `it ${message}`, { confidence });
    });
  }

  private ending(isRunning: boolean): Finding[] {
    const { pulse } = this.facts;
    const [{ id, path, names }] = this.folders;
    if (!isRunning && path === this.folder && names.includes("identity"))
      return [
        finding("warning", "node_unresponsive", id, `no process runs on ${path}`, { fix: "Start it on this folder." }),
      ];
    const down = (evidence: string): Finding[] => [finding("error", "coordinator_down", "coordinator", evidence)];
    if (!pulse) return isRunning && this.folders.length > 1 ? down("it does not answer") : [];
    const when = `at ${new Date(pulse.dateMs).toISOString()}, and the other findings are as of then`;
    if (!isRunning && pulse.isLast) return [finding("advice", "cluster_stopped", "cluster", `it was stopped ${when}`)];
    // A coordinator that is run by hand leaves no URL in its folder.
    if (isRunning && Date.now() - pulse.dateMs < 3 * PULSE_MS) return [];
    const how = isRunning ? "does not answer; it was last alive" : "ended without being stopped,";
    return down(`it ${how} ${when}`);
  }
}
