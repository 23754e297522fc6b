// State that every page uses: the user, the subscriptions' status, and the time.
import { Store, useStore } from "../ui/store";
import { getBody, api } from "./client";
import { type Loaded, watch } from "./live";
import type { Me, Overview } from "./types";

export const me = new Store<Me | undefined>(undefined);
export const status = new Store<Loaded<Overview>>({});
/** By ops's clock, since the browser's may be wrong. */
export const now = new Store(Date.now());

export const useCanAct = (): boolean => useStore(me)?.role === "operator";

export function watchOps(): void {
  let skew = 0;
  const tick = (): void => now.set(Date.now() + skew);
  setInterval(tick, 1000);

  watch(
    (signal) => getBody(api.GET("/v1/me", { signal })),
    ({ data }) => me.set(data),
    { once: true },
  );
  watch(
    (signal) => getBody(api.GET("/v1/status", { signal })),
    (loaded) => {
      const measured = loaded.data && !loaded.failure ? Date.parse(loaded.data.now) - Date.now() : skew;
      if (Math.abs(measured - skew) > 1000) {
        skew = measured;
        tick();
      }
      status.set(loaded);
    },
    { maxInterval: 2000 },
  );
}
