/** Carries messages one way. Any may be lost, repeated or overtaken; `Links` makes up for that. */
export interface Transport {
  /** Starts receiving at `address`. The endpoint's own address has any wildcard port filled in. */
  bind(address: string): Promise<Endpoint>;
}

export interface Endpoint {
  readonly address: string;
  onMessage(receive: (message: Uint8Array) => void): void;
  /** Never blocks. `message` must not be changed afterwards. */
  send(to: string, message: Uint8Array): void;
  /** Drops the connection to a peer, and all that waits to be sent to it. The next message makes a new one. */
  forget(address: string): void;
  /** Begins to watch a peer's process, if this transport can and is still open. */
  watch?(address: string): Sentinel | undefined;
  close(): void;
}

/** A connection on which a peer's thread of I/O answers, whatever its other threads do once they have admitted it. */
export interface Sentinel {
  /** Whether the peer has answered within the last second or so. */
  readonly isAnswered: boolean;
  /** Set once the connection is given up. It is never made again. */
  readonly isClosed: boolean;
  close(): void;
}
