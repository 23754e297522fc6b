// Keeps what is on the screen current: one request waits for ops's view to change, and then each query runs again.
import { useEffect, useState } from "preact/hooks";
import { Store } from "../ui/store";
import { getBody, api, toApiError, type ApiError } from "./client";

const retryDelayMillis = 1000;
const minDelayMillis = 100;

const revision = new Store(0);

/** Makes every live query run again. */
export const refresh = (): void => revision.set(revision.value + 1);

export const sleep = (millis: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, millis));

async function followChanges(signal: AbortSignal): Promise<void> {
  let after: string | undefined;
  while (!signal.aborted) {
    try {
      const changes = await getBody(api.GET("/v1/changes", { params: { query: { after, wait: "20s" } }, signal }));
      if (changes.changed || after === undefined) refresh();
      after = changes.cursor;
      await sleep(minDelayMillis / 2);
    } catch {
      after = undefined;
      refresh();
      await sleep(retryDelayMillis);
    }
  }
}

/** Only while the tab is in view: a browser's tabs share six connections to a host. */
export function startLiveUpdates(): void {
  let following = new AbortController();
  const restart = (): void => {
    following.abort();
    following = new AbortController();
    if (!document.hidden) void followChanges(following.signal);
  };
  document.addEventListener("visibilitychange", restart);
  restart();
}

/** `data` is the last successful response, which is kept after a failure. */
export interface Loaded<Data> {
  data?: Data;
  failure?: ApiError;
}

export interface PollOptions {
  /** Maximum milliseconds between requests when nothing changes. */
  maxInterval?: number;
  /** Minimum milliseconds between requests. */
  minInterval?: number;
  /** Stops after the first successful response. */
  once?: boolean;
}

function waitForChange(seenRevision: number, millis: number): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      stopListening();
      clearTimeout(timer);
      resolve();
    };
    const stopListening = revision.listen(end);
    const timer = setTimeout(end, revision.value === seenRevision ? millis : 0);
  });
}

/** Reports results until the function that it returns is called. */
export function watch<Data>(
  load: (signal: AbortSignal) => Promise<Data>,
  report: (loaded: Loaded<Data>) => void,
  { maxInterval = 60_000, minInterval = minDelayMillis, once = false }: PollOptions = {},
): () => void {
  const stop = new AbortController();
  const isStopped = (): boolean => stop.signal.aborted;
  const run = async (): Promise<void> => {
    let loaded: Loaded<Data> = {};
    while (!isStopped()) {
      const [seenRevision, started] = [revision.value, performance.now()];
      loaded = await load(stop.signal).then(
        (data) => ({ data }),
        (error: unknown) => ({ data: loaded.data, failure: toApiError(error) }),
      );
      if (isStopped()) return;
      report(loaded);
      if (once && !loaded.failure) return;
      // A retry would fail again, and could itself cause a change that triggers the next request.
      if (loaded.failure && !loaded.failure.retriable) await sleep(maxInterval);
      // However much changes, a slow query is not kept running.
      const delay = Math.max(minInterval, Math.min(2 * (performance.now() - started), retryDelayMillis));
      await Promise.all([
        sleep(delay),
        waitForChange(seenRevision, loaded.failure?.retriable ? retryDelayMillis : maxInterval),
      ]);
    }
  };
  void run();
  return () => stop.abort();
}

/** `dependencies` is all that `load` depends on, as JSON. A result for earlier dependencies is never returned. */
export function useLive<Data>(
  dependencies: unknown,
  load: (signal: AbortSignal) => Promise<Data>,
  options?: PollOptions,
): Loaded<Data> {
  const key = JSON.stringify(dependencies);
  const [latest, setLatest] = useState<{ key: string; loaded: Loaded<Data> }>();
  useEffect(() => watch(load, (loaded) => setLatest({ key, loaded }), options), [key]);
  return latest?.key === key ? latest.loaded : {};
}
