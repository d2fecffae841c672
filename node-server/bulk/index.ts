/** A node's part in a bulk load: it keeps blocks of rows as they come, deals them to their homes, and sorts and checks its own. */

export { bulkHandlers } from "./handlers.ts";
