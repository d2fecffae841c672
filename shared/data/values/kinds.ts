/**
 * What a text looks like when no type has been declared for it. Each is a bit, so that a column's kinds are one number.
 */
export const Kind = {
  MISSING: 0,
  INTEGER: 1,
  /** An integer with leading zeros, which a number would lose. */
  PADDED: 2,
  /** An integer that needs more than a double's 53 bits… */
  WIDE: 4,
  /** …or more than 64. */
  HUGE: 8,
  HEX: 16,
  /** An integer written as `700.0`. */
  WHOLE: 32,
  /** Any other number. */
  REAL: 64,
  /** A number only if the decimal mark is a comma. */
  COMMA: 128,
  ANGLE: 256,
  TIME: 512,
  BOOL: 1024,
  WORD: 2048,
} as const;
