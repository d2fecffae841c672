import type { Status } from "../../shared/wire/protocol/api.ts";
import { element } from "../page/dom.ts";
import { Choice, type Option } from "./choice.ts";
import { nameOfMeasure } from "./density-layer.ts";
import { guessAxes, SURFACES, type Surface } from "./guess.ts";
import type { Picture, Source } from "./picture.ts";
import type { Measure } from "./queries.ts";
import type { Axes, Axis } from "./space.ts";

export type Setting = "source" | "axes" | "surface" | "measure";

/** No array or view has this name. */
const RESULT_KEY = "";

/** What to map, and how. */
export class Controls {
  readonly source = new Choice<Source>("Show", () => this.onChange("source"));
  readonly surface = new Choice<Surface>("On", () => this.onChange("surface"));
  readonly measure = new Choice<Measure | undefined>("Colour", () => this.onChange("measure"));
  private readonly x = new Choice<Axis>("X", () => this.onChange("axes"));
  private readonly y = new Choice<Axis>("Y", () => this.onChange("axes"));
  readonly element = element(
    "div",
    { class: "controls" },
    ...[this.source, this.x, this.y, this.surface, this.measure].map((choice) => choice.element),
  );
  hasSources = false;
  private missing?: string;
  private result: Option<Source>[] = [];

  constructor(private readonly onChange: (setting: Setting) => void) {
    this.surface.offer(SURFACES.map((value) => ({ key: value, text: value, value })));
  }

  get isSourceMissing(): boolean {
    return this.source.key === this.missing;
  }

  get axes(): Axes | undefined {
    const [x, y] = [this.x.value, this.y.value];
    return x && y && [x, y];
  }

  /** What the controls say of the picture, but for its surface, which may not have been guessed yet. */
  get picture(): Picture {
    return { source: this.source.value, x: this.x.key, y: this.y.key, colour: this.measure.value && this.measure.key };
  }

  /** Returns whether the picture has a surface. */
  choose({ x, y, on, colour }: Picture): boolean {
    this.x.choose(x);
    this.y.choose(y);
    this.measure.choose(colour);
    return this.surface.choose(on);
  }

  /** Chooses `wanted`, even if there is none of its name. A result stays on offer until another takes its place. */
  offerSources({ arrays, views }: Status, wanted: Source | undefined): void {
    if (wanted && "query" in wanted) this.result = [{ key: RESULT_KEY, text: "the console's result", value: wanted }];
    const optionsOf = (named: readonly { name: string }[], group: string): Option<Source>[] =>
      named.map(({ name }) => ({ key: name, text: name, group, value: { name } }));
    const options = [...optionsOf(arrays, "Arrays"), ...optionsOf(views, "Views"), ...this.result];
    const name = wanted && ("name" in wanted ? wanted.name : RESULT_KEY);
    const found = options.find(({ key }) => key.toLowerCase() === name?.toLowerCase());
    const missing = name === undefined || found ? [] : optionsOf([{ name }], "Not there");
    this.hasSources = options.length > 0;
    this.source.offer([...options, ...missing]);
    this.source.choose(found?.key ?? name);
    this.missing = missing[0]?.key;
  }

  offerColumns(columns: readonly Axis[]): void {
    const guess = guessAxes(columns);
    const usable = guess ? columns : [];
    const options = usable.map((value) => ({ key: value.name, text: value.name, value }));
    this.x.offer(options, guess?.[0].name);
    this.y.offer(options, guess?.[1].name);
    const measures = (["AVG", "MAX"] as const).flatMap((aggregate) =>
      usable.map((column): Option<Measure> => {
        const value = { aggregate, column };
        const text = nameOfMeasure(value);
        return { key: text, text, group: aggregate === "AVG" ? "Mean" : "Maximum", value };
      }),
    );
    this.measure.offer([{ key: "count", text: "count of rows", value: undefined }, ...measures]);
  }
}
