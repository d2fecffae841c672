/** The cost of each query in each state, which is infinite where the state does not exist. */
type Costs = readonly (readonly number[])[];

/**
 * The least that the queries can cost, switches included, if they are all known beforehand. It begins in state 0.
 *
 * `best` holds the cheapest way to end in each state so far. With the costs [[0, 3], [5, 0]] and switches that cost 2,
 * it goes from [0, ∞] to [0, 5] and then to [5, 2]. So the optimum is 2: switch between the two queries.
 */
export function offlineOptimum(costs: Costs, switchCosts: readonly number[]): number {
  let best = switchCosts.map((_, state) => (state === 0 ? 0 : Infinity));
  for (const own of costs) {
    const least = Math.min(...best);
    best = best.map((staying, state) => Math.min(staying, least + switchCosts[state]) + own[state]);
  }
  return Math.min(...best);
}

/** Takes whichever state the last `window` queries would have cost least in, whatever the switch costs. */
export function greedyCost(costs: Costs, switchCosts: readonly number[], window: number): number {
  const recent = switchCosts.map(() => 0);
  let [state, total] = [0, 0];
  for (const [query, own] of costs.entries()) {
    total += own[state];
    for (const each of recent.keys()) recent[each] += own[each] - (costs[query - window]?.[each] ?? 0);
    const best = recent.indexOf(Math.min(...recent));
    if (best !== state) total += switchCosts[best];
    state = best;
  }
  return total;
}
