/** One `Budget` for all that a node holds. A `Spillable` value is written out when it must leave. */

export { Budget, type SpareBytes, type Tenant } from "./budget.ts";
export { SpillFiles } from "./spill-files.ts";
export { type Form, type Memory, plainForm, Spillable } from "./spillable.ts";
export { weighedDisk } from "./weighed-disk.ts";
