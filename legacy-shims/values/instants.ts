const POSTGRES = /^(\d{4,})-(\d\d)-(\d\d)(?: (\d\d):(\d\d):(\d\d)(?:\.(\d+))?([-+][\d:]+)?)?( BC)?$/;
/** The calendar repeats after this many years, so any year can be worked on where a `Date` reaches. */
const CYCLE = 400;
const DAY_MS = 86_400_000;

/**
 * A date or timestamp as ISO 8601 in UTC, with all its digits and at least `digits` after the second. One without a
 * zone is taken as UTC. `infinity` stays.
 */
export function isoText(text: string, digits: number): string {
  const [, written, month, day, hours = '00', minutes = '00', seconds = '00', fraction = '', zone, bc] =
    text.match(POSTGRES) ?? [];
  if (written === undefined) return text;
  const after = fraction.padEnd(digits, '0');
  const ending = `${after && `.${after}`}Z`;
  if (!bc && written.length === 4 && (zone ?? '+00') === '+00')
    return `${written}-${month}-${day}T${hours}:${minutes}:${seconds}${ending}`;
  const year = bc ? 1 - Number(written) : Number(written);
  const near = 2000 + (year % CYCLE);
  const wall = Date.UTC(near, Number(month) - 1, Number(day), Number(hours), Number(minutes), Number(seconds));
  const utc = new Date(wall - offsetMs(zone));
  return `${yearText(year + utc.getUTCFullYear() - near)}${utc.toISOString().slice(4, 19)}${ending}`;
}

function yearText(year: number): string {
  if (year >= 0 && year <= 9999) return String(year).padStart(4, '0');
  return (year < 0 ? '-' : '+') + String(Math.abs(year)).padStart(6, '0');
}

function offsetMs(zone = ''): number {
  const [hours = 0, minutes = 0, seconds = 0] = zone.slice(1).split(':').map(Number);
  return (zone.startsWith('-') ? -1000 : 1000) * (hours * 3600 + minutes * 60 + seconds);
}

/** Splits what `isoText` wrote into whole seconds, as a time value, and `.digits`. Nothing where no `Date` reaches. */
export function splitIso(cell: unknown): { time: number; fraction: string } | undefined {
  const [, whole, fraction = ''] = String(cell).match(/^(.+T[\d:]{8})(\.\d+)?Z$/) ?? [];
  const time = whole === undefined ? Number.NaN : Date.parse(`${whole}Z`);
  return Number.isNaN(time) ? undefined : { time, fraction };
}

/** A time value, without its milliseconds or a zone. */
export function secondsText(time: number): string {
  return new Date(time).toISOString().slice(0, -'.000Z'.length);
}

const zoneFormats = new Map<string, Intl.DateTimeFormat>();

/** How far a zone's clocks are ahead of UTC at an instant, in milliseconds. */
export function offsetAt(time: number, timeZone: string): number {
  const format = zoneFormats.get(timeZone) ?? new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  zoneFormats.set(timeZone, format);
  return offsetMs(format.format(time).split('GMT')[1]);
}

/** When a zone's clocks show `wall`. As in JavaScript, a time that is skipped or repeated takes the earlier offset. */
export function instantOf(wall: number, timeZone: string): number {
  const before = offsetAt(wall - DAY_MS, timeZone);
  const fitting = [before, offsetAt(wall + DAY_MS, timeZone)].find((one) => offsetAt(wall - one, timeZone) === one);
  return wall - (fitting ?? before);
}
