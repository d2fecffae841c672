import { type Logger, pino } from "pino";

export type { Logger };

/** Logs to stderr: readable on a terminal, and JSON lines elsewhere. `ARRAYVIEW_LOG` sets the level. */
export async function createLogger(name: string): Promise<Logger> {
  const options = { name, level: process.env.ARRAYVIEW_LOG ?? "info" };
  if (!process.stderr.isTTY) return pino(options, pino.destination({ dest: 2, sync: true }));
  const { default: pretty } = await import("pino-pretty");
  return pino(options, pretty({ destination: 2, sync: true, ignore: "pid,hostname" }));
}
