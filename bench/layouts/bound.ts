import { harmonic } from "../../coordinator/tuning/layouts/reorganiser.ts";
import { type Findings, target } from "../harness/report.ts";
import { ADVERSARIES, trial } from "./adversaries.ts";

const SEEDS = 100;
const ALPHA = 5;
const STATES = [2, 4, 8];

/** The reorganiser alone, against the offline optimum. */
export async function bound(): Promise<Findings> {
  const rows = Object.entries(ADVERSARIES).map(([name, adversary]) => [
    name,
    ...STATES.map((states) => {
      const { cost, optimum, bound } = trial(adversary, states, ALPHA, SEEDS);
      target(cost <= bound, `${name} passes the bound with ${states} layouts`);
      return cost / optimum;
    }),
  ]);
  return {
    title: `The mean cost over ${SEEDS} seeds, in times the offline optimum, with α = ${ALPHA}`,
    columns: ["", ...STATES.map((states) => `${states} layouts`)],
    rows: [...rows, ["2·H(n)", ...STATES.map((states) => 2 * harmonic(states))]],
  };
}
