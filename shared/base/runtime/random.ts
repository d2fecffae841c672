/** Returns numbers from 0 up to but not including 1. */
export type Random = () => number;

/** The same numbers for the same seed, on every machine: a counter passed through an integer mixer. */
export function seededRandom(seed: number): Random {
  let counter = Math.imul(seed, 0x2c1b3c6d);
  const word = (): number => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return (bits ^ (bits >>> 15)) >>> 0;
  };
  return () => ((word() >>> 5) * 2 ** 26 + (word() >>> 6)) / 2 ** 53;
}

export function randomInteger(random: Random, below: number): number {
  return Math.floor(random() * below);
}
