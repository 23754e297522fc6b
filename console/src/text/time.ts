const units = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** To the nearest that matters: "45s", "12m", "3h 5m", "2d 4h". */
export function formatApproximateDuration(millis: number): string {
  const countUnits = (unit: keyof typeof units): number => Math.floor(Math.max(millis, 0) / units[unit]);
  if (millis < units.m) return `${countUnits("s")}s`;
  if (millis < units.h) return `${countUnits("m")}m`;
  return millis < units.d
    ? `${countUnits("h")}h ${countUnits("m") % 60}m`
    : `${countUnits("d")}d ${countUnits("h") % 24}h`;
}

/** As the command line writes it: "1h30m". */
export function formatDuration(millis: number): string {
  let text = "";
  let remaining = millis;
  for (const [unit, length] of Object.entries(units)) {
    if (remaining >= length) text += `${Math.floor(remaining / length)}${unit}`;
    remaining %= length;
  }
  return text || "0s";
}

export const durationPattern = String.raw`(\d+(ms|[dhms]))+`;

/** Milliseconds, or null unless the text is what `formatDuration` writes. */
export function parseDuration(text: string): number | null {
  if (!new RegExp(`^${durationPattern}$`).test(text)) return null;
  let millis = 0;
  for (const [, digits, unit] of text.matchAll(/(\d+)(ms|[dhms])/g)) {
    millis += Number(digits) * units[unit as keyof typeof units];
  }
  return millis;
}

/** "2031-04-09 23:15:02" in the browser's zone. */
export function formatLocalTime(millis: number): string {
  const shifted = new Date(millis - new Date(millis).getTimezoneOffset() * units.m);
  return Number.isNaN(shifted.getTime()) ? String(millis) : shifted.toISOString().slice(0, -5).replace("T", " ");
}

/** A record's timestamp: "none" for Kafka's -1, a time from 1970 to 9999, and otherwise the number as it is stored. */
export function formatRecordTimestamp(timestamp: number): string {
  if (timestamp === -1) return "none";
  return timestamp >= 0 && timestamp < Date.UTC(10_000, 0) ? formatLocalTime(timestamp) : String(timestamp);
}
