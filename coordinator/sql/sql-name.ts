/** A name as it must be written in a statement that we suggest. */
export function sqlNameOf(name: string): string {
  return /^[a-z_]\w*$/i.test(name) && name.toLowerCase() !== "view" ? name : `"${name.replaceAll('"', '""')}"`;
}
