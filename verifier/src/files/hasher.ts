// Hashes whole files, in WebAssembly, which is several times as fast as JavaScript at that.

import { createBLAKE3, createSHA256 } from "hash-wasm";
import type { Hasher, HashName } from "../types.ts";

/** Starts a hash. In a page, the content security policy must allow 'wasm-unsafe-eval'. */
export async function createHasher(hash: HashName): Promise<Hasher> {
  const state = await (hash === "blake3" ? createBLAKE3() : createSHA256());
  state.init();
  return {
    update(bytes) {
      state.update(bytes);
    },
    digest: () => state.digest("binary"),
  };
}
