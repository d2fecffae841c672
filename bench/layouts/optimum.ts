/**
 * The least that some queries can cost, switches included, for one who knows them all beforehand. By dynamic programming.
 * `costs` are by query and state, and infinite where a state does not exist. It begins in state 0.
 */
export function offlineOptimum(costs: readonly (readonly number[])[], switchCosts: readonly number[]): number {
  let best = switchCosts.map((_, state) => (state === 0 ? 0 : Infinity));
  for (const own of costs) {
    const least = Math.min(...best);
    best = best.map((staying, state) => Math.min(staying, least + switchCosts[state]) + own[state]);
  }
  return Math.min(...best);
}

/** Takes whichever state the last `window` queries would have cost least in, whatever the switch costs. */
export function greedyCost(
  costs: readonly (readonly number[])[],
  switchCosts: readonly number[],
  window: number,
): number {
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
