import { type Logger, pino } from "pino";
import type { Logbook } from "./events/logbook.ts";

export type { Logger };

/**
 * Logs to stderr: readable on a terminal, and JSON lines elsewhere. `ARRAYVIEW_LOG` sets the level, but not the
 * logbook's.
 */
export async function createLogger(name: string, logbook?: Logbook): Promise<Logger> {
  const { level } = pino({ level: process.env.ARRAYVIEW_LOG ?? "info" }, { write() {} });
  const stream = process.stderr.isTTY
    ? (await import("pino-pretty")).default({ destination: 2, sync: true, ignore: "pid,hostname" })
    : pino.destination({ dest: 2, sync: true });
  if (!logbook) return pino({ name, level }, stream);
  const streams = pino.multistream([
    { level, stream },
    { level: "info", stream: logbook },
  ]);
  return pino({ name, level: "trace" }, streams);
}
