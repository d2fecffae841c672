/** A disk in memory. A crash drops what was not synced, and `onCall` can make any call fail. */
export class MemoryDisk {
  files = new Map();
  onCall = (_call, _name) => {};
  onRead = (_length) => {};
  openFiles = 0;
  #life = 0;

  /** The disk as one process sees it. After a crash that process can touch it no more. */
  mount() {
    const life = this.#life;
    const step = async (call, name) => {
      await null;
      if (life === this.#life) this.onCall(call, name);
      if (life !== this.#life) throw new Error("the process has crashed");
    };
    return {
      pathOf: (name) => `memory/${name}`,
      list: async () => [...this.files.keys()],
      open: async (name) => {
        await step("open", name);
        if (!this.files.has(name)) this.files.set(name, { bytes: Buffer.alloc(0), synced: Buffer.alloc(0) });
        const file = this.files.get(name);
        this.openFiles++;
        return {
          size: async () => file.bytes.length,
          read: async (offset, length) => {
            await step("read", name);
            this.onRead(length);
            return new Uint8Array(file.bytes.subarray(offset, offset + length));
          },
          write: async (offset, parts) => {
            await step("write", name);
            file.bytes = Buffer.concat([file.bytes.subarray(0, offset), ...parts]);
          },
          truncate: async (size) => {
            await step("truncate", name);
            file.bytes = file.bytes.subarray(0, size);
          },
          sync: async () => {
            await step("sync", name);
            file.synced = file.bytes;
          },
          close: async () => void this.openFiles--,
        };
      },
      rename: async (from, to) => {
        await step("rename", from);
        this.files.set(to, this.files.get(from));
        this.files.delete(from);
      },
      remove: async (name) => {
        await step("remove", name);
        this.files.delete(name);
      },
    };
  }

  /** Keeps `share` of each file's unsynced tail, as a torn write would. */
  crash(share = 0) {
    this.#life++;
    for (const file of this.files.values()) {
      const tail = file.bytes.subarray(file.synced.length);
      file.bytes = Buffer.concat([file.synced, tail.subarray(0, Math.floor(tail.length * share))]);
      file.synced = file.bytes;
    }
  }

  get bytes() {
    return [...this.files.values()].reduce((sum, file) => sum + file.bytes.length, 0);
  }
}
