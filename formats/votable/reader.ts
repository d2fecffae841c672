import type { SourceBlock } from "../../shared/data/source.ts";
import { textOf } from "../astro/lines.ts";
import type { ReadOptions } from "../common/format.ts";
import { VoDocument } from "./document.ts";

export function looksLikeVoTable(head: Buffer): boolean {
  const text = head.toString();
  return /^\s*</.test(text) && /<(!DOCTYPE +|\w+:)?VOTABLE[\s>]/.test(text);
}

/**
 * The parser is sax because it hands on a long text in parts, and a binary table is one text. It reads no DTD, so it
 * neither expands an entity that the file declares nor fetches anything.
 */
export async function* readVoTable(
  bytes: AsyncIterable<Uint8Array>,
  options: ReadOptions,
): AsyncGenerator<SourceBlock> {
  const { default: sax } = await import("sax");
  const parser = sax.parser(true);
  const document = new VoDocument(options, () => parser.line + 1);
  parser.onopentag = ({ name }) => document.open(name.slice(name.indexOf(":") + 1), parser.tag.attributes);
  parser.onclosetag = () => document.close();
  parser.ontext = parser.oncdata = (text) => document.addText(text);
  parser.onerror = ({ message }) =>
    document.refuse(`the XML is not well formed: ${message.split("\n")[0].slice(0, 200)}`);
  for await (const text of textOf(bytes, options)) {
    parser.write(text);
    yield* document.take();
  }
  parser.onerror = () => document.refuse("the file ends before </VOTABLE>; it is cut short");
  parser.close();
  yield* document.finish();
}
