// Blocks, packets and recordings of flows, for the test signer (docs/flow-formats.md).

import { EPOCH, type Key } from "./key.ts";
import { type Bytes, cat, leaf, nth, seeded, sha256, short, toBytes, u8, varint } from "./wire.ts";

export interface Piece {
  payload: Bytes;
  piece: number;
  lastPiece: number;
}

/** What a block says. Nothing is checked, so a vector can sign what no sender would. */
export interface BlockClaims {
  /** A label, from which the flow id follows. */
  flow?: string;
  number?: number | bigint;
  first?: number | bigint;
  count?: number;
  degree?: number;
  millis?: number | bigint;
  /** The flag's byte. */
  isLast?: number;
  name?: Bytes;
  period?: number | bigint;
  /** The period whose secret signs. */
  leafOf?: number | bigint;
  purpose?: string;
  root?: Buffer;
  /** Fields that are signed and sent in another spelling. */
  spelling?: Partial<Header>;
}

type Header = Record<"flow" | "number" | "first" | "count" | "degree" | "millis" | "isLast", Bytes>;

/** A packet's encoded fields, any of which a vector may replace after the block was signed. */
export type Fields = Header &
  Record<"version" | "form" | "keyId" | "period" | "name" | "proof" | "signature", Bytes> &
  Record<"index" | "piece" | "lastPiece" | "siblings" | "payload", Bytes>;

export const u16 = (value: number) => toBytes(value, 2);

export const RECORDING = cat("evosign flow recording", u8(0), u8(1));
export const recordingOf = (packets: Bytes[]): Buffer =>
  cat(RECORDING, ...packets.flatMap((packet) => [u16(cat(packet).length), packet]));

export class Block {
  readonly #pieces: Piece[];
  readonly #degree: number;
  /** The tree, from the leaves up. */
  readonly #rows: Buffer[][];
  readonly #root: Buffer;
  readonly #shared: Omit<Fields, "form" | "index" | "piece" | "lastPiece" | "siblings" | "payload">;

  /** A string stands for a whole datagram. */
  constructor(key: Key, payloads: (string | Piece)[], claims: BlockClaims = {}) {
    const { name = "feed", period = 1, purpose = "flow", degree = 2 } = claims;
    this.#pieces = payloads.map((payload) => (typeof payload === "string" ? { payload, piece: 0, lastPiece: 0 } : payload));
    this.#degree = Math.max(degree, 2);
    this.#rows = rowsOf(this.#pieces.map(({ payload, piece, lastPiece }) => leaf(u8(piece), u8(lastPiece), payload)), this.#degree);
    this.#root = claims.root ?? nth(this.#rows, -1)[0] ?? sha256();
    const header: Header = {
      flow: seeded(claims.flow ?? "flow", 8),
      number: varint(claims.number ?? 0),
      first: varint(claims.first ?? 0),
      count: varint(claims.count ?? payloads.length),
      degree: varint(degree),
      millis: varint(claims.millis ?? EPOCH * 1000),
      isLast: u8(claims.isLast ?? 1),
      ...claims.spelling,
    };
    const signed = key.sign(purpose, period, cat(...Object.values(header), short(name), this.#root), claims.leafOf);
    this.#shared = {
      version: u8(1),
      keyId: key.id.subarray(0, 4),
      ...header,
      period: varint(period),
      name: short(name),
      proof: short(signed.proof),
      signature: short(signed.leafSignature),
    };
  }

  /** The fields of a packet of form 3. */
  fields(index: number): Fields {
    const { payload, piece, lastPiece } = nth(this.#pieces, index);
    const body = { index: u16(index), piece: u8(piece), lastPiece: u8(lastPiece), siblings: this.#siblingsOf(index), payload };
    return { ...this.#shared, form: u8(3), ...body };
  }

  packet(index: number, changes: Partial<Fields> = {}): Buffer {
    return encode({ ...this.fields(index), ...changes });
  }

  compact(index: number, changes: Partial<Fields> = {}): Buffer {
    return this.packet(index, { form: u8(2), name: "", proof: "", ...changes });
  }

  /** Its body, the root, stands where a packet has its payload. */
  announcement(changes: Partial<Fields> = {}): Buffer {
    return encode({ ...this.#shared, form: u8(1), index: "", piece: "", lastPiece: "", siblings: "", payload: this.#root, ...changes });
  }

  get packets(): Buffer[] {
    return this.#pieces.map((_, index) => this.packet(index));
  }

  get compacts(): Buffer[] {
    return this.#pieces.map((_, index) => this.compact(index));
  }

  #siblingsOf(index: number): Buffer {
    const groups = this.#rows.map((row, level) => {
      const at = Math.floor(index / this.#degree ** level);
      const start = at - (at % this.#degree);
      return row.slice(start, start + this.#degree).toSpliced(at - start, 1);
    });
    return cat(...groups.flat());
  }
}

function rowsOf(row: Buffer[], degree: number): Buffer[][] {
  if (row.length <= 1) return [row];
  const parents = [];
  for (let at = 0; at < row.length; at += degree) {
    const group = row.slice(at, at + degree);
    parents.push(group.length === 1 ? nth(group, 0) : sha256(u8(1), ...group));
  }
  return [row, ...rowsOf(parents, degree)];
}

const ORDER: (keyof Fields)[] = [
  "version", "form", "keyId", "flow", "number", "first", "count", "degree", "millis", "isLast", "period",
  "name", "proof", "signature", "index", "piece", "lastPiece", "siblings", "payload",
];

const encode = (fields: Fields): Buffer => cat(...ORDER.map((name) => fields[name]));
