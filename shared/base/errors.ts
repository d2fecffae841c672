/** Every error code, with the HTTP status that carries it. */
export const STATUS_BY_CODE = {
  bad_sql: 400,
  bad_input: 400,
  unauthorized: 401,
  not_found: 404,
  conflict: 409,
  limit: 413,
  corrupt: 500,
  internal: 500,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof STATUS_BY_CODE;

/** What a node ran out of: memory for all the work under way, or room for what one slice changes. */
export type Shortage = "memory" | "slice";

/** The one error that arrayview throws. Its message names the cause and the place. */
export class ArrayViewError extends Error {
  override readonly name = "ArrayViewError";
  /** Set on a `limit` that the same work may keep within if it is done in smaller slices. */
  declare readonly shortage?: Shortage;

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions & { readonly shortage?: Shortage },
  ) {
    super(message, options);
    if (options?.shortage) this.shortage = options.shortage;
  }
}

export function fail(code: ErrorCode, message: string, shortage?: Shortage): never {
  throw new ArrayViewError(code, message, { shortage });
}

/** Asserts an invariant: `value` is there, or the fault is ours. */
export function must<T>(value: T | undefined | null, what: string): T {
  return value ?? fail("internal", `${what} is missing`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof ArrayViewError && error.code === code;
}

export function isBadInput(error: unknown): error is ArrayViewError {
  return error instanceof ArrayViewError && error.code === "bad_input";
}

/**
 * For `catch`: rethrows an error in the user's data with `where` in front of its message, unless that is there already.
 * Other errors are rethrown unchanged.
 */
export function blaming(where: string): (error: unknown) => never {
  return (error) => {
    if (isBadInput(error) && !error.message.startsWith(`${where}: `)) fail(error.code, `${where}: ${error.message}`);
    throw error;
  };
}

export function asArrayViewError(error: unknown): ArrayViewError {
  return error instanceof ArrayViewError ? error : new ArrayViewError("internal", messageOf(error), { cause: error });
}

/** The start of the refusal from a cluster that accepts no token at all. The dashboard looks for this text. */
export const NO_SECRETS = "this cluster has no secrets";
