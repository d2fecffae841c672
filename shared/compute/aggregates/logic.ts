import { asNumbers, buildColumn } from "../../data/columns/column.ts";
import type { AggregateFunction, Partial } from "./aggregate.ts";
import { addLane, countKnown } from "./count.ts";
import type { States } from "./states.ts";

export const boolAnd = ofTruths((known, truths) => truths === known);
export const boolOr = ofTruths((_, truths) => truths > 0);

/** Two lanes: how many inputs are not NULL, and how many are true. */
function ofTruths(holds: (known: number, truths: number) => boolean): AggregateFunction {
  return {
    countsRepeats: false,
    subtracts: true,
    resultType: ([input]) => (input === "bool" ? input : undefined),
    create(_, lane) {
      const combine = (states: States, partial: Partial, sign: number): void => {
        for (const own of [lane, lane + 1]) addLane(states, own, partial, sign);
      };
      return {
        width: 2,
        add(states, input) {
          const { rows, groups, count } = input;
          const { values } = asNumbers(input.columns[0]);
          countKnown(states, lane, input);
          for (let i = 0; i < count; i++) states.cells[groups[i] * states.width + lane + 1] += values[rows[i]];
        },
        merge: (states, partial) => combine(states, partial, 1),
        retract: (states, partial) => combine(states, partial, -1),
        results: ({ cells, width }, groups) =>
          buildColumn("bool", groups.length, (i) => {
            const cell = groups[i] * width + lane;
            return cells[cell] === 0 ? null : Number(holds(cells[cell], cells[cell + 1]));
          }),
      };
    },
  };
}
