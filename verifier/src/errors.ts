// The two ways in which reading an input can fail. Any other exception is a bug in this package.

/** The input breaks its format, or one of its proofs does not hold. The message says how. */
export class Invalid extends Error {
  override name = "Invalid";
}

/** The input may be sound, but this package cannot judge it: a newer format, or a base that it lacks. */
export class CannotCheck extends Error {
  override name = "CannotCheck";
}

/** The verdict that one of those two errors stands for. Any other error is thrown again. */
export function failureOf(error: unknown): { status: "invalid" | "error"; cause: string } {
  if (error instanceof Invalid) return { status: "invalid", cause: error.message };
  if (error instanceof CannotCheck) return { status: "error", cause: error.message };
  throw error;
}
