import { decodeFrame } from "../../shared/wire/transport/frame.ts";

/** A transport in memory. Each link keeps its order, and a seed decides how the links interleave. */
export class MemoryNetwork {
  /** Sees every message as it is sent: { from, to, bytes, method, body }. */
  onSend = undefined;
  #receivers = new Map();
  #links = new Map();
  #count = 0;

  constructor(random) {
    this.random = random;
  }

  async bind(wanted) {
    const address = wanted.replace("*", String(++this.#count));
    let open = true;
    return {
      address,
      onMessage: (receive) => this.#receivers.set(address, receive),
      send: (to, message) => {
        if (!open) return;
        this.onSend?.({ ...decodeFrame(message).message, from: address, to, bytes: message.length });
        const link = `${address} ${to}`;
        if (this.#links.size === 0) setImmediate(() => this.#deliver());
        if (!this.#links.has(link)) this.#links.set(link, []);
        this.#links.get(link).push({ to, message: Buffer.from(message) });
      },
      forget: () => {},
      close: () => {
        open = false;
        this.#receivers.delete(address);
      },
    };
  }

  /**
   * Keeps back what arrives at an address, or only the given methods. The returned function delivers it all at once, as
   * after a lost packet.
   */
  hold(address, methods) {
    const receive = this.#receivers.get(address);
    const held = [];
    this.#receivers.set(address, (message) =>
      !methods || methods.includes(decodeFrame(message).message?.method) ? held.push(message) : receive(message),
    );
    return async (ticksBetween) => {
      this.#receivers.set(address, receive);
      for (const message of held) {
        receive(message);
        for (let tick = 0; tick < ticksBetween; tick++) await null;
      }
    };
  }

  #deliver() {
    const links = [...this.#links];
    const [link, queue] = links[Math.floor(this.random() * links.length)];
    const { to, message } = queue.shift();
    if (queue.length === 0) this.#links.delete(link);
    if (this.#links.size > 0) setImmediate(() => this.#deliver());
    this.#receivers.get(to)?.(message);
  }
}
