// Shows whether the page's data is current.
import type { VNode } from "preact";
import type { Loaded } from "../api/live";
import { status } from "../api/ops";
import type { Overview } from "../api/types";
import { toSentence } from "../text/format";
import { Badge } from "../ui/parts";
import { useStore } from "../ui/store";
import { Text } from "../ui/Text";
import { When } from "../ui/When";

function getConnectionError({ data, failure }: Loaded<Overview>): string | null {
  if (failure) return failure.message;
  return data?.trouble ?? (data?.leader === null ? "no replica of ops is deciding: changes and actions wait" : null);
}

export function ConnectionBadge(): VNode {
  const loaded = useStore(status);
  if (loaded.failure?.status === 0) return <Badge text="Offline" tone="bad" />;
  if (getConnectionError(loaded) !== null) return <Badge text="Stale" tone="warn" />;
  return loaded.data ? <Badge text="Live" tone="good" /> : <Badge text="Connecting" tone="quiet" />;
}

/** It lies over the page, so that nothing moves when it appears. */
export function StaleNotice(): VNode | null {
  const loaded = useStore(status);
  const error = getConnectionError(loaded);
  if (error === null) return null;
  return (
    <p class="stale" role="alert">
      <strong>
        <Text of={toSentence(error)} />
      </strong>{" "}
      {loaded.failure && loaded.data ? (
        <span aria-live="off">
          This page shows how things were <When at={loaded.data.now} />, and will catch up by itself.
        </span>
      ) : (
        "This page may be out of date, and will catch up by itself."
      )}
    </p>
  );
}
