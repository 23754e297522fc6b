import type { Filter, Queue } from "../../api/types";
import type { Params } from "../../ui/route";

/** The address has the same names for them as the API. */
export function parseFilter({ service, subscription, topic, key, search, cause, since, until }: Params): Filter {
  return { service, subscription, topic, key, search, cause, since, until };
}

export const isFiltered = (params: Params): boolean =>
  Object.values<string | undefined>(parseFilter(params)).some((value) => value !== undefined);

/** Ops validates the status. */
export const parseQuery = (params: Params): Filter & { status?: Queue[] } => ({
  ...parseFilter(params),
  status: params.status === undefined ? undefined : [params.status as Queue],
});
