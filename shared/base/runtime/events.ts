/**
 * Tells whoever listens that something has happened. `Args` gives each event's name and arguments.
 *
 * No answer may depend on a listener. One that fails is reported, and holds up neither the others nor the work.
 */
export class Events<Args extends Record<string, unknown[]>> {
  private readonly listeners: { [Name in keyof Args]?: Set<(...args: Args[Name]) => void> } = {};

  constructor(private readonly log: { error(details: { err: unknown }, message: string): void }) {}

  /** Returns a function that stops listening. */
  on<Name extends keyof Args>(name: Name, listener: (...args: Args[Name]) => void): () => void {
    const listeners = (this.listeners[name] ??= new Set()).add(listener);
    return () => listeners.delete(listener);
  }

  emit<Name extends keyof Args & string>(name: Name, ...args: Args[Name]): void {
    for (const listener of [...(this.listeners[name] ?? [])]) {
      try {
        listener(...args);
      } catch (err) {
        this.log.error({ err }, `a listener to the event ${name} failed`);
      }
    }
  }
}
