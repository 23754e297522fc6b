import type { Subscription } from "../api/types";
import type { Label } from "./parts";

export const states: Record<Subscription["state"], Label> = {
  running: { text: "Running", tone: "good" },
  stopped: { text: "Stopped", tone: "warn", hint: "Its nodes exited cleanly, and none has taken over." },
  silent: { text: "Silent", tone: "bad", hint: "A shard has missed its heartbeats, so these figures may be old." },
  problem: { text: "Problem", tone: "bad", hint: "A shard needs an operator." },
  paused: { text: "Paused", tone: "warn", hint: "An operator paused it." },
  standby: { text: "Standing by", tone: "busy", hint: "It starts once its consumer group has no other members." },
  retiring: { text: "Retiring", tone: "warn", hint: "It takes no new records." },
  outage: { text: "Handler down", tone: "bad", hint: "Delivery resumes by itself once the handler is back." },
  incomplete: { text: "Incomplete", tone: "warn", hint: "Some shards have yet to report." },
  unwatched: { text: "Unwatched", tone: "quiet", hint: "Its ledger is kept outside layby, and sends no heartbeat." },
};
