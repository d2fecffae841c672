import { autocompletion, type CompletionSource } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { element } from "../page/dom.ts";
import { DIALECT } from "./dialect.ts";
import type { Mistake } from "./mistake.ts";

/** The page's style sheet does not reach into the editor, but its colours do. */
const LOOK = [
  EditorView.theme({
    "&": { minHeight: "150px", maxHeight: "45vh" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { flex: 1, font: "inherit" },
    ".cm-content": { padding: "10px 0", caretColor: "var(--text)" },
    ".cm-gutters": { border: "none", background: "none", color: "var(--muted)" },
    ".cm-tooltip": { border: "1px solid var(--edge)", background: "var(--card)" },
    ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent)", color: "var(--on-accent)" },
    ".mistake": { background: "var(--mark)", textDecoration: "underline wavy var(--bad)" },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: [tags.keyword, tags.typeName], color: "var(--accent)", fontWeight: "600" },
      { tag: tags.standard(tags.name), color: "var(--accent)" },
      { tag: tags.string, color: "var(--string)" },
      { tag: [tags.number, tags.bool, tags.null], color: "var(--warning)" },
      { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
    ]),
  ),
];

const INPUT = EditorView.domEventHandlers({
  // A key that is held down must not insert the same rows again and again.
  keydown: ({ repeat, key, ctrlKey, metaKey }) => repeat && key === "Enter" && (ctrlKey || metaKey),
  // Left to itself, Chromium would copy the colour of what is typed over into a style, which the page's policy forbids.
  beforeinput({ inputType, data }, view) {
    if (inputType !== "insertText" || data === null || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type" });
    return true;
  },
});

const setMarks = StateEffect.define<DecorationSet>();
/** A mark lasts until the text changes. */
const marks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (old, { effects, docChanged }) =>
    effects.find((effect) => effect.is(setMarks))?.value ?? (docChanged ? Decoration.none : old),
  provide: (field) => EditorView.decorations.from(field),
});

/** Some of the editor's text, and where that begins. */
export interface Passage {
  readonly text: string;
  readonly start: number;
}

/** An editor of SQL. */
export class Editor {
  readonly element = element("div", { class: "editor" });
  private readonly view: EditorView;

  /** `keys` says what each key does, by CodeMirror's names for them. */
  constructor(keys: Record<string, () => void>, completions: CompletionSource[], onChange: () => void) {
    // Only in a shadow root does CodeMirror add its styles in a way that the page's policy allows.
    const root = this.element.attachShadow({ mode: "open" });
    const bindings = Object.entries(keys).map(([key, act]) => ({
      key,
      run(): boolean {
        act();
        return true;
      },
    }));
    this.view = new EditorView({
      root,
      parent: root,
      extensions: [
        INPUT,
        keymap.of([...bindings, ...defaultKeymap, ...historyKeymap]),
        // Enter at the end of a line must begin the next, and not take the first suggestion.
        autocompletion({ override: completions, icons: false, selectOnOpen: false }),
        [DIALECT.language, history(), bracketMatching(), lineNumbers(), EditorView.lineWrapping, LOOK, marks],
        EditorView.contentAttributes.of({ "aria-label": "SQL", tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged }) => docChanged && onChange()),
      ],
    });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  set text(insert: string) {
    const all = { from: 0, to: this.view.state.doc.length };
    this.view.dispatch({ changes: { ...all, insert } });
  }

  /** What is selected, or else all. */
  get passage(): Passage {
    const { from, to } = this.view.state.selection.main;
    const text = this.view.state.sliceDoc(from, to);
    return text.trim() ? { text, start: from } : { text: this.text, start: 0 };
  }

  /** Puts `text` in place of what is selected. */
  insert(text: string): void {
    this.view.dispatch(this.view.state.replaceSelection(text));
    this.focus();
  }

  focus(): void {
    this.view.focus();
  }

  mark(mistake: Pick<Mistake, "from" | "to"> | undefined): void {
    const mark = mistake && Decoration.mark({ class: "mistake" }).range(mistake.from, mistake.to);
    const scroll = mistake ? [EditorView.scrollIntoView(mistake.from)] : [];
    this.view.dispatch({ effects: [setMarks.of(Decoration.set(mark ?? [])), ...scroll] });
  }
}
