// The files of vectors that are generated here, by name.

import { bases } from "./bases.ts";
import { bundles } from "./bundles.ts";
import { flows } from "./flows.ts";
import { commits } from "./git.ts";
import { publicKeys } from "./keys.ts";
import { manifests } from "./manifests.ts";
import { checkpoints, lineProofs } from "./proofs.ts";
import { serverAided } from "./sas.ts";
import { constructions, signatureFiles, signers } from "./signatures.ts";
import { policies, receipts } from "./witnesses.ts";
import { evolvingCa } from "./x509.ts";

/** The top-level folder, as seen from this file once it is built. */
export const VECTORS_FOLDER = new URL("../../../../vectors/", import.meta.url);

const SUITES = {
  "public-keys.json": publicKeys,
  "bases.json": bases,
  "constructions.json": constructions,
  "signature-files.json": signatureFiles,
  "signers.json": signers,
  "manifests.json": manifests,
  "line-proofs.json": lineProofs,
  "bundles.json": bundles,
  "checkpoints.json": checkpoints,
  "policies.json": policies,
  "receipts.json": receipts,
  "flows.json": flows,
  "git.json": commits,
  "sas.json": serverAided,
  "x509.json": evolvingCa,
};

/** The text of each file. It is the same on every run. */
export const generateVectors = (): Map<string, string> =>
  new Map(Object.entries(SUITES).map(([name, make]) => [name, `${JSON.stringify(make().vectors, null, 1)}\n`]));
