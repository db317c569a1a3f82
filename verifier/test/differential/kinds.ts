// The kinds of input that are mutated, and how each mutant is made.

import type { Edit } from "./binary-edits.ts";
import { insideArmour, insideBase64, insideHash, insideKey, insideQuorum, TEXT_EDITS } from "./text-edits.ts";
import { Random } from "./random.ts";

/** A command that exits 0 on real files, and the one of them that is to be mutated. */
export interface Sample {
  kind: Kind;
  /** By name, in base64. */
  files: Record<string, string>;
  target: string;
  /** A word that is `@NAME` stands for the path of that file. */
  words: string[];
}

export type Kind = keyof typeof KINDS;

const withText = (edit: Edit, times: number) => [...TEXT_EDITS, ...Array<Edit>(times).fill(edit)];
const ARMOURED = withText(insideArmour, 33);

/** `share` is in hundredths of a run. The kinds that the peer takes many of in one call have the most. */
export const KINDS = {
  "signature, sum": { share: 7, edits: ARMOURED },
  "signature, isum": { share: 7, edits: ARMOURED },
  "signature, product": { share: 7, edits: ARMOURED },
  "signature, bmtree": { share: 7, edits: ARMOURED },
  "signature, mmm": { share: 7, edits: ARMOURED },
  "several signers": { share: 9, edits: ARMOURED },
  receipt: { share: 14, edits: withText(insideBase64, 5) },
  "line proof": { share: 8, edits: ARMOURED },
  bundle: { share: 15, edits: ARMOURED },
  manifest: { share: 2, edits: TEXT_EDITS },
  "manifest, signed anew": { share: 4, edits: TEXT_EDITS },
  "key file": { share: 6, edits: withText(insideKey, 3) },
  policy: { share: 4, edits: [...withText(insideQuorum, 6), insideBase64] },
  checkpoint: { share: 3, edits: withText(insideHash, 3) },
};

/** One to three edits of the sample's target. The result always differs from it. */
export function mutate(sample: Sample, corpus: Sample[], seed: string): Buffer {
  const random = new Random(seed);
  const original = targetOf(sample);
  const donor = targetOf(random.pick(corpus.filter(({ kind }) => kind === sample.kind)));
  let mutant = original;
  for (let left = random.pick([1, 1, 1, 1, 2, 3]); left > 0 || mutant.equals(original); left--) {
    mutant = random.pick(KINDS[sample.kind].edits)(mutant, random, donor);
  }
  return mutant;
}

export const targetOf = ({ files, target }: Sample): Buffer => Buffer.from(files[target] ?? "", "base64");
