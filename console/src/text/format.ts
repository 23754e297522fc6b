const numberFormat = new Intl.NumberFormat("en");

export const formatNumber = (value: number): string => numberFormat.format(value);

/** "1 key", "1,200 keys". */
export const formatCount = (value: number, singular: string, plural = `${singular}s`): string =>
  `${formatNumber(value)} ${value === 1 ? singular : plural}`;

export function formatSize(bytes: number): string {
  if (bytes < 1000) return formatCount(bytes, "byte");
  return bytes < 999_950 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export const sum = <Item>(items: readonly Item[], of: (item: Item) => number): number =>
  items.reduce((total, item) => total + of(item), 0);

/** Ops's messages start in lower case and have no full stop. */
export const toSentence = (message: string): string =>
  message.charAt(0).toUpperCase() + message.slice(1) + (/[.?!]$/.test(message) ? "" : ".");

export const formatSubscriptionName = (of: { service: string; subscription: string }): string =>
  `${of.service}/${of.subscription}`;
