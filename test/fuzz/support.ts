import { ArrayViewError } from "../../shared/base/errors.ts";

/** The first `count` from `start` on. SEEDS=1000-5000 runs others, and SEEDS=17 replays one. */
export function seeds(count, start = 1) {
  const [first, last = first] = (process.env.SEEDS ?? `${start}-${start + count - 1}`).split("-").map(Number);
  return Array.from({ length: last - first + 1 }, (_, i) => first + i);
}

/** Gives `{ value }` or `{ error }`. Throws, quoting `input`, unless the error is a proper refusal. */
export async function outcomeOf(input, attempt) {
  try {
    return { value: await attempt() };
  } catch (error) {
    if (error instanceof ArrayViewError && error.code !== "internal") return { error };
    throw new Error(`${String(error).slice(0, 300)}\nfor ${input.slice(0, 1500)}`, { cause: error });
  }
}

const WORDS = [0, 1, -1, -8, 255, 65_536, 2 ** 24, 2 ** 27, 2 ** 31 - 8, 2 ** 31 - 1, -(2 ** 31)];

/** Each changes a copy of some bytes, from `at` on. */
export const DAMAGES = {
  flip: (bytes, at, dice) => bytes.fill(bytes[at] ^ (1 << dice.int(0, 7)), at, at + 1),
  cut: (bytes, at) => bytes.subarray(0, at),
  zero: (bytes, at, dice) => bytes.fill(0, at, Math.min(bytes.length, at + dice.pick([1, 4, 16, 512]))),
  extend: (bytes, _, dice) => Buffer.concat([bytes, Buffer.from(dice.times(dice.int(1, 40), () => dice.int(0, 255)))]),
  length(bytes, at, dice) {
    if (at - (at % 4) + 4 <= bytes.length) bytes.writeInt32LE(dice.pick(WORDS), at - (at % 4));
    return bytes;
  },
  repeat: (bytes, at, dice) => Buffer.concat([bytes.subarray(0, at), bytes.subarray(dice.int(0, at))]),
};

export function mutated(bytes, dice, kinds = ["flip", "flip", "length", "length", ...Object.keys(DAMAGES)]) {
  let result = Buffer.from(bytes);
  for (let left = dice.pick([1, 1, 1, 2, 5]); left > 0 && result.length > 0; left--)
    result = DAMAGES[dice.pick(kinds)](result, dice.int(0, result.length - 1), dice);
  return result;
}

/** As a socket gives them. */
export async function* inParts(bytes, dice) {
  for (let at = 0; at < bytes.length; ) yield bytes.subarray(at, (at += dice.pick([3, 100, 1000, 65_536])));
}

/** A copy of `value` in which one part, at any depth, is `replace` of what it was. */
export function withOnePart(value, dice, replace) {
  const keys = value !== null && typeof value === "object" && !ArrayBuffer.isView(value) ? Object.keys(value) : [];
  if (keys.length === 0 || dice.chance(0.1)) return replace(value);
  const key = dice.pick(keys);
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: withOnePart(value[key], dice, replace),
  });
}

export const SAMPLE = `
  SET chunk.max_rows = 4;
  CREATE ARRAY A <r:int, s:string> [i=1,6,2; j=1,8,2];
  CREATE ARRAY stars <id:int64, mag:double> [ra:double=0,360; dec:double=-90,90] KEY (id);
  CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n, MAX(b.s) AS s FROM A a SIMILARITY JOIN A b
    ON a.i = b.i AND a.j = b.j WITH SHAPE L1(1) GROUP BY a.i, a.j;
  CREATE ARRAY VIEW pairs AS SELECT A.i, A.j, stars.mag FROM A JOIN stars ON A.r = stars.id;
  INSERT INTO A VALUES (1,1,1,'a'), (1,2,2,'é'), (2,2,3,NULL), (3,2,4,'d'), (5,7,5,''), (6,7,6,'f'), (6,8,7,'g');
  INSERT INTO stars SELECT i * 0.5, j * 0.5, r, r / 3 FROM A;
  DELETE FROM A WHERE r = 4`;

export const SAMPLE_QUERIES = ["A", "stars", "V", "pairs"].map((name) => `SELECT * FROM ${name} ORDER BY 1, 2, 3`);
