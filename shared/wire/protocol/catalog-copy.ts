/** The messages by which nodes keep copies of the catalog. `coordinator/cluster/catalog-copies.ts` explains them. */

/**
 * A step from the catalog whose `idFloor` is `after` to that whose is `floor`. Where those differ it is one commit,
 * which may yet fail, and is then outdated by the next record. Where they are equal, its lines are known to stand.
 */
export interface CopyRecord {
  readonly after: number;
  readonly floor: number;
  /** Each ends in a line feed. */
  readonly lines: Uint8Array;
}

export interface CopyWrite {
  readonly record: CopyRecord;
  /** The floor of the commit that is under way. A node refuses any that is below one that it has. */
  readonly attempt: number;
}

export interface CatalogCopyApi {
  /** Durable on return. Returns false, and adds nothing, if the copy must be replaced first. */
  extendCatalog(write: CopyWrite): boolean;
  /** Takes a part of a snapshot. The last one puts all in the place of the copy. */
  replaceCatalog(write: CopyWrite & { readonly isFirst: boolean; readonly isLast: boolean }): void;
  /** Some records, from the one with this number on. None at the end. */
  readCatalog(from: number): CopyRecord[];
}
