/**
 * Plain data as bytes: u32 length, that much JSON, and then the typed arrays, each at a multiple of eight bytes.
 * What JSON lacks is an object with the key `$`. V8's own form would do, but it belongs to a version of Node.js, and
 * its size depends on what the compiler has seen, so that no simulated run could be repeated.
 */
const TYPED = { Float64Array, Int32Array, Uint8Array };

type Tagged =
  | { $: "number" | "bigint"; text: string }
  | { $: "undefined" }
  | { $: "map"; entries: [unknown, unknown][] }
  | { $: keyof typeof TYPED | "Buffer"; at: number; length: number };

const aligned = (bytes: number): number => Math.ceil(bytes / 8) * 8;

export function packData(value: unknown): Uint8Array {
  const arrays: { at: number; bytes: Uint8Array }[] = [];
  let end = 0;
  const tag = (item: unknown): Tagged | undefined => {
    if (typeof item === "bigint") return { $: "bigint", text: item.toString() };
    if (Object.is(item, -0)) return { $: "number", text: "-0" };
    if (typeof item === "number") return Number.isFinite(item) ? undefined : { $: "number", text: String(item) };
    if (item === undefined) return { $: "undefined" };
    if (item instanceof Map) return { $: "map", entries: [...item] };
    if (!(item instanceof Float64Array || item instanceof Int32Array || item instanceof Uint8Array)) return undefined;
    const at = end;
    arrays.push({ at, bytes: new Uint8Array(item.buffer, item.byteOffset, item.byteLength) });
    end += aligned(item.byteLength);
    const kind =
      item instanceof Float64Array ? "Float64Array" : item instanceof Int32Array ? "Int32Array" : "Uint8Array";
    return { $: Buffer.isBuffer(item) ? "Buffer" : kind, at, length: item.length };
  };
  const plain = (item: unknown): unknown => {
    const tagged = tag(item) ?? item;
    if (typeof tagged !== "object" || tagged === null) return tagged;
    if (Array.isArray(tagged)) return tagged.map(plain);
    return Object.fromEntries(Object.entries(tagged).map(([key, each]) => [key, plain(each)]));
  };
  const json = Buffer.from(JSON.stringify(plain(value)));
  const start = aligned(4 + json.length);
  const packed = new Uint8Array(start + end);
  new DataView(packed.buffer).setUint32(0, json.length, true);
  packed.set(json, 4);
  for (const { at, bytes } of arrays) packed.set(bytes, start + at);
  return packed;
}

/** The typed arrays share memory with `bytes`, if that is aligned. */
export function unpackData<T>(bytes: Uint8Array): T {
  const { buffer, byteOffset } = bytes.byteOffset % 8 === 0 ? bytes : new Uint8Array(bytes);
  const length = new DataView(buffer, byteOffset).getUint32(0, true);
  const start = byteOffset + aligned(4 + length);
  const untag = (item: Tagged): unknown => {
    switch (item.$) {
      case "number":
        return Number(item.text);
      case "bigint":
        return BigInt(item.text);
      case "undefined":
        return undefined;
      case "map":
        return new Map(item.entries);
      case "Buffer":
        return Buffer.from(buffer, start + item.at, item.length);
      default: {
        const Typed: new (buffer: ArrayBufferLike, at: number, length: number) => unknown = TYPED[item.$];
        return new Typed(buffer, start + item.at, item.length);
      }
    }
  };
  return JSON.parse(Buffer.from(buffer, byteOffset + 4, length).toString(), (_, item) =>
    item?.$ ? untag(item) : item,
  );
}
