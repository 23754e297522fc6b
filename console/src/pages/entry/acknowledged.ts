import { useRef, useState } from "preact/hooks";
import { type SentAction, sentActions } from "../../actions/outcomes";
import type { Entry } from "../../api/types";
import { isStuck } from "../../ui/entry";
import { useStore } from "../../ui/store";

/** An id without its tail, which grows as records arrive: the parking, and its failing record. */
export const getFailingRecordId = (id: string): string => id.replace(/:\d+$/, "");

/** Whether the action's outcome says that it took the key past its record. A replace does, even if it then fails. */
const didAdvanceKey = ({ request, progress }: SentAction): boolean =>
  !!progress?.settled && (progress.result === "done" || (progress.result === "failed" && request.kind === "replace"));

interface AcknowledgedEntry {
  entry: Entry;
  /** It is not the latest, so no action should be offered on it. */
  isStale: boolean;
  /** It is stale, and no action of this operator caused the change. */
  changedByOthers: boolean;
  catchUp: () => void;
}

/**
 * The entry as the operator has seen it. It follows the latest while the same record is failing. When another record fails, it is unchanged until `catchUp`, so that no action targets a record that the operator has not seen. Only the success of the operator's own action updates it automatically.
 */
export function useAcknowledgedEntry(latest: Entry): AcknowledgedEntry {
  const seen = useRef(latest);
  const [, setCaughtUp] = useState<object>();
  const isAcknowledged = (id = ""): boolean => getFailingRecordId(id) === getFailingRecordId(seen.current.id);
  const ownActions = useStore(sentActions).filter(({ request, failure }) => isAcknowledged(request.id) && !failure);
  const isReflectedInLatest = ({ progress }: SentAction): boolean =>
    (latest.head ?? Infinity) >= (progress?.entry?.head ?? Infinity);

  const follows = isAcknowledged(latest.id) || !isStuck(seen.current) || latest.status === "resolved";
  if (follows || ownActions.some((action) => didAdvanceKey(action) && isReflectedInLatest(action)))
    seen.current = latest;
  const isStale = seen.current !== latest;
  return {
    entry: seen.current,
    isStale,
    changedByOthers: isStale && !ownActions.some((action) => !action.progress?.settled || didAdvanceKey(action)),
    catchUp: () => {
      seen.current = latest;
      setCaughtUp({});
    },
  };
}
