import type { Sentinel, Transport } from "../shared/wire/transport/transport.ts";
import type { Dice } from "./dice.ts";
import type { Life, Timeline } from "./time.ts";

/** The probability of each mishap, for each message. */
export interface Weather {
  readonly loss: number;
  readonly repetition: number;
  readonly garbling: number;
  /** A message takes up to this long, so later ones can overtake it. */
  readonly delayMs: number;
}

export const CALM: Weather = { loss: 0, repetition: 0, garbling: 0, delayMs: 1 };

/** A repeated message may turn up this much later. */
const ECHO_MS = 8000;

/** Carries messages between addresses of the form `host:port`, and loses, repeats, garbles and delays them. */
export class Network {
  weather = CALM;
  /** Called for each message about a job, so that a fault can be aimed at work under way. */
  onWork?: () => void;
  /** "from to" for each direction that is cut, with how many faults cut it. */
  private readonly cuts = new Map<string, number>();
  private readonly inboxes = new Map<string, { life: Life; receive(message: Uint8Array): void }>();
  private portCount = 0;

  constructor(
    private readonly time: Timeline,
    private readonly dice: Dice,
  ) {}

  /** Drops all messages from one host to another, until the returned function is called. */
  cut(from: string, to: string): () => void {
    const add = (count: number): unknown =>
      this.cuts.set(`${from} ${to}`, (this.cuts.get(`${from} ${to}`) ?? 0) + count);
    add(1);
    return () => add(-1);
  }

  transportFor(life: Life): Transport {
    return {
      bind: async (wanted) => {
        const address = wanted.replace("*", String(++this.portCount));
        let isOpen = true;
        return {
          address,
          onMessage: (receive) => this.inboxes.set(address, { life, receive: (message) => isOpen && receive(message) }),
          send: (to, message) => isOpen && !life.isOver && this.carry(address, to, message),
          forget: () => undefined,
          watch: (to) => this.sentinelOn(address, to),
          close: () => (isOpen = false),
        };
      },
    };
  }

  private sentinelOn(from: string, to: string): Sentinel {
    const { life } = this.inboxes.get(to) ?? {};
    let [isClosed, isAdmitted] = [false, !life?.isFrozen];
    const check = (): boolean => {
      const isRunning = life !== undefined && !life.isOver && (life.isBusy || !life.isFrozen);
      return (isClosed ||= !isRunning || this.weather.loss > 0 || this.isCut(from, to) || this.isCut(to, from));
    };
    return {
      get isAnswered() {
        isAdmitted ||= !life?.isFrozen;
        return !check() && isAdmitted;
      },
      get isClosed() {
        return check();
      },
      close: () => (isClosed = true),
    };
  }

  private isCut(from: string, to: string): boolean {
    return Boolean(this.cuts.get(`${from.split(":")[0]} ${to.split(":")[0]}`));
  }

  private carry(from: string, to: string, message: Uint8Array): void {
    const { dice, weather } = this;
    if (isWork(message)) this.onWork?.();
    if (this.isCut(from, to) || dice.chance(weather.loss)) return;
    const delays = [weather.delayMs];
    if (dice.chance(weather.repetition)) delays.push(dice.pick([weather.delayMs, ECHO_MS]));
    for (const delayMs of delays) {
      const copy = Buffer.from(message);
      if (dice.chance(weather.garbling)) copy[dice.int(0, copy.length - 1)] ^= 1 << dice.int(0, 7);
      this.time.after(delayMs * dice.random(), () => {
        const inbox = this.inboxes.get(to);
        if (inbox?.life.isFrozen) inbox.life.after(0, () => inbox.receive(copy));
        else if (inbox && !inbox.life.isOver) inbox.receive(copy);
      });
    }
  }
}

/** Whether the message is about a job. Its size would not tell repeatably, as V8 writes one number in several ways. */
function isWork(message: Uint8Array): boolean {
  const head = Buffer.from(message.buffer, message.byteOffset, Math.min(message.length, 400));
  return head.includes("job") && !head.includes("heartbeat");
}
