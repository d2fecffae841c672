/** The fix for a failed request. A cause's own fix is for a load, and seldom fits a statement. */
import { KEY_IS_TAKEN } from "../ingest/index.ts";
import { CAUSES, type CauseName } from "./causes.ts";
import type { RequestRecord } from "./events.ts";

export const ID_IS_TAKEN = /^the batch id .* was already used for other rows/s;
const AS_IT_SAYS = "Do as the error says.";

export function fixOf(cause: CauseName, { isLoad, batchId, error }: RequestRecord): string {
  const message = error?.message ?? "";
  const again = batchId === undefined ? "" : " Then send it again under the same id.";
  switch (cause) {
    case "bad_rows":
      if (isLoad) return CAUSES.bad_rows.fix + again;
      return "Mend the value that the error names. TRY(…) gives NULL where an expression fails.";
    case "conflict":
      if (ID_IS_TAKEN.test(message)) return "Give the new batch a new id.";
      if (!KEY_IS_TAKEN.test(message)) return AS_IT_SAYS;
      return isLoad ? CAUSES.conflict.fix + again : "Leave that row out, or add ON CONFLICT DO NOTHING or DO UPDATE.";
    case "not_found":
      return /\b(array|view)\b/.test(message) && !/\bversion\b/.test(message)
        ? CAUSES.not_found.fix + again
        : AS_IT_SAYS;
    default:
      return CAUSES[cause].fix + (error?.code === "limit" ? again : "");
  }
}
