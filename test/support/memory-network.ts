import { decodeFrame } from "../../shared/transport/frame.ts";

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

  #deliver() {
    const links = [...this.#links];
    const [link, queue] = links[Math.floor(this.random() * links.length)];
    const { to, message } = queue.shift();
    if (queue.length === 0) this.#links.delete(link);
    if (this.#links.size > 0) setImmediate(() => this.#deliver());
    this.#receivers.get(to)?.(message);
  }
}
