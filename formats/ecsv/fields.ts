/**
 * Splits ECSV's rows, line by line. The reader of delimited text will not do: between spaces it cannot tell `""`,
 * which is a masked value, from padding.
 */
export class FieldSplitter {
  private fields: string[] = [];
  /** The quoted field that an earlier line left open. */
  private open?: string;

  constructor(private readonly delimiter: " " | ",") {}

  get isOpen(): boolean {
    return this.open !== undefined;
  }

  /** The row that ends on this line, if one does. A quote must end where its field does. */
  split(text: string): string[] | "unfinished" | "bad quote" {
    const { delimiter } = this;
    if (!this.isOpen && !text.includes('"'))
      return delimiter === " " ? text.trim().split(/ +/) : text.split(",").map((field) => field.trim());
    for (let at = 0; at <= text.length; ) {
      if (this.open === undefined) {
        while (text[at] === " ") at++;
        if (delimiter === " " && text.slice(at).trim() === "") break;
        if (text[at] !== '"') {
          const end = this.endOfField(text, at);
          this.fields.push(text.slice(at, end).trim());
          at = end + 1;
          continue;
        }
        at++;
      }
      let close = text.indexOf('"', at);
      while (close >= 0 && text[close + 1] === '"') close = text.indexOf('"', close + 2);
      const value = (this.open ?? "") + text.slice(at, close < 0 ? undefined : close).replaceAll('""', '"');
      this.open = close < 0 ? `${value}\n` : undefined;
      if (close < 0) return "unfinished";
      this.fields.push(value);
      at = this.endOfField(text, close) + 1;
      if (text.slice(close + 1, at - 1).trim() !== "") return "bad quote";
    }
    return this.fields.splice(0);
  }

  private endOfField(text: string, from: number): number {
    const end = text.indexOf(this.delimiter, from);
    return end < 0 ? text.length : end;
  }
}
