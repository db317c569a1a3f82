// `npm run vectors`: writes the generated files of the top-level folder `vectors`.

import { mkdirSync, writeFileSync } from "node:fs";
import { generateVectors, VECTORS_FOLDER } from "./vectors/all.ts";

mkdirSync(VECTORS_FOLDER, { recursive: true });
for (const [name, text] of generateVectors()) writeFileSync(new URL(name, VECTORS_FOLDER), text);
