// Hashes whole files, in WebAssembly, which is several times as fast as JavaScript at that.

import { createBLAKE3, createSHA256, type IHasher } from "hash-wasm";
import type { Hasher, HashName } from "../types.ts";

/** Instances whose hash has ended. Making one costs more than hashing a small file does. */
const idle: Record<HashName, IHasher[]> = { blake3: [], sha256: [] };

/** Starts a hash. In a page, the content security policy must allow 'wasm-unsafe-eval'. */
export async function createHasher(hash: HashName): Promise<Hasher> {
  const instance = idle[hash].pop() ?? (await (hash === "blake3" ? createBLAKE3() : createSHA256()));
  instance.init();
  let hasEnded = false;
  function ownInstance(): IHasher {
    if (hasEnded) throw new Error("this hash has ended");
    return instance;
  }
  return {
    update(bytes) {
      ownInstance().update(bytes);
    },
    digest() {
      const digest = ownInstance().digest("binary");
      hasEnded = true;
      idle[hash].push(instance);
      return digest;
    },
  };
}
