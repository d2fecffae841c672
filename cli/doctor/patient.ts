import { Session } from "../../client/session.ts";
import { finding } from "../../coordinator/doctor/causes.ts";
import type { PostMortem } from "../../coordinator/doctor/post-mortem/post-mortem.ts";
import { readContact } from "../../launcher/contact.ts";
import { asArrayViewError, fail, messageOf } from "../../shared/base/errors.ts";
import { isLocked } from "../../shared/base/runtime/folder-lock.ts";
import { requireReadable } from "../../shared/base/runtime/private-folder.ts";
import { duration } from "../../shared/data/values/amounts.ts";
import type { Finding, Inquiry, SheetName, Sheets } from "../../shared/wire/protocol/doctor.ts";
import { DEFAULT_FOLDER, type Target } from "../options.ts";
import { credentialsOf, urlOf } from "../target.ts";

/** A coordinator that takes longer than this to answer counts as frozen. */
const PATIENCE_MS = 6000;

/** A cluster that can be asked about, whether it runs or not. */
export interface Patient {
  findings(): Promise<Finding[]>;
  sheet<Name extends SheetName>(name: Name): Promise<Sheets[Name][]>;
  why(request?: string): Promise<Inquiry>;
}

/**
 * Asks the coordinator if it answers, and else reads the folder. It never starts a cluster, which would disturb the
 * evidence.
 */
export async function patientOf(target: Target): Promise<Patient> {
  const given = urlOf(target);
  const folder = target.dir ?? DEFAULT_FOLDER;
  if (given === undefined) requireReadable(folder);
  const isRunning = given === undefined && isLocked(folder);
  const contact = isRunning ? await readContact(folder) : undefined;
  const url = given ?? contact?.url;
  const credentials = await credentialsOf(target);

  async function ask<T>(
    live: (session: Session, signal: AbortSignal) => Promise<T>,
    dead: (why: string) => Promise<T>,
  ): Promise<T> {
    if (url === undefined) return dead("");
    const session = contact ? Session.at(contact, credentials) : new Session(url, undefined, credentials);
    const signal = AbortSignal.timeout(PATIENCE_MS);
    try {
      return await live(session, signal);
    } catch (error) {
      if (signal.aborted) return await dead(`no answer from arrayview at ${url} in ${duration(PATIENCE_MS)}`);
      if (asArrayViewError(error).code !== "unavailable") throw error;
      return await dead(messageOf(error));
    } finally {
      await session.close();
    }
  }
  const examined = async (why: string): Promise<PostMortem> =>
    given === undefined
      ? (await import("../../coordinator/doctor/post-mortem/post-mortem.ts")).PostMortem.of(folder)
      : fail("unavailable", why);

  return {
    findings: () =>
      ask(
        async (session, signal) => {
          const findings = await session.sheet("findings", signal);
          const isNodeGone = given === undefined && findings.some(({ cause }) => cause === "node_unresponsive");
          return isNodeGone ? [...(await examined("")).lastWords(), ...findings] : findings;
        },
        async (why) => {
          if (given === undefined) return (await examined(why)).findings(isRunning);
          process.exitCode = 1;
          return [finding("error", "coordinator_down", "coordinator", `${why}; on its machine, use --dir`)];
        },
      ),
    sheet: (name) =>
      ask(
        (session, signal) => session.sheet(name, signal),
        async (why) => (await examined(why)).sheet(name),
      ),
    why: (request) =>
      ask(
        (session, signal) => session.why(request, signal),
        async (why) => (await examined(why)).why(request),
      ),
  };
}
