// Which paths are rotations of one log (docs/log-formats.md, "Rotations").

export function areRotations(first: string, second: string): boolean {
  return first === second;
}
