/**
 * Starts on the first item at once, and on each further item while the one before it is in use.
 * Resolves when the first is there.
 */
export async function readAhead<T>(items: AsyncIterable<T>): Promise<AsyncIterable<T>> {
  const iterator = items[Symbol.asyncIterator]();
  const first = await iterator.next();
  return (async function* () {
    for (let current = first; !current.done; ) {
      const next = iterator.next();
      // If the batch fails first, nobody will ask for this one.
      next.catch(() => undefined);
      yield current.value;
      current = await next;
    }
  })();
}
