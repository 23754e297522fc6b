import { getBody, api } from "../../api/client";
import type { Cause, Filter, Queue } from "../../api/types";
import { formatSubscriptionName } from "../../text/format";

export const maxCauses = 200;

export interface RankedCause extends Cause {
  /** How many of its entries will not be retried by themselves. */
  attention: number;
}

export const getCauseKey = (cause: Cause): string => `${formatSubscriptionName(cause)} ${cause.cause}`;

/** Those that need attention come first: a large cause that automatic retries are resolving must not hide them. */
export async function loadCauses(filter: Filter & { status?: Queue[] }, signal: AbortSignal): Promise<RankedCause[]> {
  const read = async (status?: Queue[]): Promise<Cause[]> => {
    const query = { ...filter, status, limit: maxCauses };
    return (await getBody(api.GET("/v1/causes", { params: { query }, signal }))).causes;
  };
  const [all, urgent] = await Promise.all([read(filter.status), filter.status ? [] : read(["attention"])]);
  const ranked = new Map(urgent.map((cause) => [getCauseKey(cause), { ...cause, attention: cause.entries }]));
  for (const cause of all)
    ranked.set(getCauseKey(cause), { ...cause, attention: ranked.get(getCauseKey(cause))?.attention ?? 0 });
  return [...ranked.values()].slice(0, maxCauses);
}
