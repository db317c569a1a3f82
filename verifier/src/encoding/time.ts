// Times as people write them (docs/command.md, "Text inputs"). `Date.parse` will not do: it takes a
// time without an offset as local, and browsers disagree about the rest.

/** The range of `time` and `millis`, in seconds: -9999-01-02T01:59:59Z to 9999-12-30T22:00:00Z. */
export const FIRST_SECOND = -377705023201;
export const LAST_SECOND = 253402207200;

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

const CLOCK = String.raw`(?<hour>\d\d)(?::(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d{1,9}))?)?)?`;
const ZONE = String.raw`(?: ?(?:z|utc|gmt|(?<sign>[+-])(?<zoneHours>[01]\d|2[0-3])(?::?(?<zoneMinutes>[0-5]\d))?))?`;
const SPELLINGS = [
  String.raw`(?<year>\d{4})(?<dash>[-/])(?<month>\d\d?)\k<dash>(?<day>\d\d?)(?:[t ]${CLOCK}${ZONE})?`,
  String.raw`(?:(?<weekday>[a-z]{3}), ?)?(?<day>\d\d?) (?<month>[a-z]{3}) (?<year>\d{4}) ${CLOCK}${ZONE}`,
].map((spelling) => new RegExp(`^${spelling}$`));

/** Milliseconds since 1970, or null if the text is no time. Without an offset it is UTC. */
export function parseTime(text: string): number | null {
  const millis = /^@-?\d{1,12}$/.test(text) ? Number(text.slice(1)) * 1000 : parseDate(text.toLowerCase());
  return millis !== null && millis >= FIRST_SECOND * 1000 && millis <= LAST_SECOND * 1000 ? millis : null;
}

/** RFC 3339 in UTC, with a fraction only if there is one. */
export const formatTime = (millis: number): string => new Date(millis).toISOString().replace(".000Z", "Z");

/** The start of the second that a time is in. */
export const wholeSecond = (millis: number): number => Math.floor(millis / 1000) * 1000;

function parseDate(text: string): number | null {
  const fields = SPELLINGS.map((spelling) => spelling.exec(text)?.groups).find((groups) => groups);
  if (!fields) return null;
  const field = (name: string) => Number(fields[name] ?? 0);

  const month = Number.isNaN(field("month")) ? MONTHS.indexOf(fields.month ?? "") : field("month") - 1;
  const date = new Date(0);
  date.setUTCFullYear(field("year"), month, field("day"));
  // `Date` turns 30 February into a day in March.
  if (date.getUTCMonth() !== month || date.getUTCDate() !== field("day")) return null;
  if (fields.weekday !== undefined && fields.weekday !== WEEKDAYS[date.getUTCDay()]) return null;
  if (field("hour") > 23 || field("minute") > 59 || field("second") > 60) return null;

  const offset = (fields.sign === "-" ? -1 : 1) * (field("zoneHours") * 60 + field("zoneMinutes"));
  const millis = Number((fields.fraction ?? "").padEnd(3, "0").slice(0, 3));
  return date.setUTCHours(field("hour"), field("minute") - offset, Math.min(field("second"), 59), millis);
}
