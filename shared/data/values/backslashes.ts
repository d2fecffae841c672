const CONTROLS = new Map(Object.entries({ b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" }));
const LETTERS = new Map([...CONTROLS].map(([letter, control]) => [control, letter]));

/** Reads PostgreSQL's escapes: `\n` and its like, a byte as `\101` or `\x41`, and any other character as itself. */
export function withoutBackslashes(bytes: Buffer): Buffer {
  const plain = bytes
    .toString("latin1")
    .replace(/\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|([\s\S]))/g, (_, octal, hex, other) =>
      other ? (CONTROLS.get(other) ?? other) : String.fromCharCode(Number.parseInt(octal ?? hex, octal ? 8 : 16) & 255),
    );
  return Buffer.from(plain, "latin1");
}

export function escapeOf(character: string): string {
  return `\\${LETTERS.get(character) ?? character}`;
}
