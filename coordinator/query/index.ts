/**
 * Answers a `SELECT` (`answering`), explains one, checks a view against its definition, and follows a view's changes
 * (`Watch`).
 */

export { answering, executionOn } from "./answers.ts";
export { Execution } from "./execute.ts";
export { explainQuery, explainView } from "./explain.ts";
export { KEY_LOOKUP } from "./key-lookup.ts";
export { verifyView } from "./verify.ts";
export { viewsUnder } from "./watch/sources.ts";
export { Watch, watchesOf } from "./watch/watch.ts";
