// Sentences, numbers and times as the page writes them.

/** Text that someone else chose. It is set apart, so that it cannot pass for the page's own words. */
export interface Quoted {
  quoted: string;
}

export type Words = (string | Quoted)[];

export function quote(text: string): Words {
  return [{ quoted: text }];
}

/** A tag for templates that hold quoted text: say`${quote(name)} is missing`. */
export function say(literals: TemplateStringsArray, ...values: (string | bigint | Words)[]): Words {
  return literals.flatMap((literal, place) => {
    const value = values[place] ?? [];
    return [literal, ...(Array.isArray(value) ? value : [String(value)])];
  });
}

/** Quotes the first few names, as in "a, b, c and 4 more". */
export function quoteSome(names: readonly string[]): Words {
  const items = names.slice(0, names.length > 4 ? 3 : 4).map(quote);
  if (items.length < names.length) items.push([`${count(names.length - items.length)} more`]);
  return items.flatMap((item, place) => {
    if (place === 0) return item;
    return [place === items.length - 1 ? " and " : ", ", ...item];
  });
}

/** Makes a sentence of one of the library's messages, which have no capital and no full stop. */
export function sentence(message: string): string {
  const start = message.replace(/^[a-z]+(?=[ ,:])/, (word) => word.charAt(0).toUpperCase() + word.slice(1));
  return start.endsWith(".") ? start : `${start}.`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function count(number: number): string {
  return number.toLocaleString("en-US");
}

/** Such as "1 file" and "1,200 files". */
export function plural(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function formatSize(bytes: number): string {
  if (bytes < 1024) return plural(bytes, "byte");
  const units = ["KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), units.length);
  return `${(bytes / 1024 ** power).toFixed(1)} ${units[power - 1]}`;
}

/** Such as "2027-01-31 14:00:05", in UTC. */
export function formatClock(time: number): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return `@${time / 1000}`;
  return date.toISOString().replace("T", " ").slice(0, -".000Z".length);
}

export function formatTime(time: number): string {
  return `${formatClock(time)} UTC`;
}

/** With the milliseconds, if there are any. The bounds of a span must not be rounded. */
export function formatExactTime(time: number): string {
  const millis = ((time % 1000) + 1000) % 1000;
  return millis === 0 ? formatTime(time) : `${formatClock(time)}.${String(millis).padStart(3, "0")} UTC`;
}
