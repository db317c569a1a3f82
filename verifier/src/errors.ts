// The two ways in which reading an input can fail. Any other exception is a bug in this package.

/** The input breaks its format, or one of its proofs does not hold. The message says how. */
export class Invalid extends Error {
  override name = "Invalid";
}

/** The input may be sound, but this package cannot judge it: a newer format, or a base that it lacks. */
export class CannotCheck extends Error {
  override name = "CannotCheck";
}
