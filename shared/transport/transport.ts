/** Carries messages one way. Between two endpoints they keep their order, but any may be lost if one restarts. */
export interface Transport {
  /** Starts receiving at `address`. The endpoint's own address has any wildcard port filled in. */
  bind(address: string): Promise<Endpoint>;
}

export interface Endpoint {
  readonly address: string;
  onMessage(receive: (message: Uint8Array) => void): void;
  /** Never blocks. `message` must not be changed afterwards. */
  send(to: string, message: Uint8Array): void;
  /** Drops the connection to a peer that is gone, and all that waits to be sent to it. */
  forget(address: string): void;
  close(): void;
}
