import type { ComponentChildren, VNode } from "preact";
import { getBody, api } from "../../api/client";
import { useLive } from "../../api/live";
import { status } from "../../api/ops";
import type { Subscription } from "../../api/types";
import { formatCount, formatNumber, sum } from "../../text/format";
import { Empty, Panel, useTitle, Loading } from "../../ui/parts";
import { href, type Params } from "../../ui/route";
import { useStore } from "../../ui/store";
import { Text } from "../../ui/Text";
import { When } from "../../ui/When";
import { loadCauses } from "../lists/causes";
import { CauseTable } from "../lists/CauseTable";
import { Roles } from "./Roles";
import { countNeedingAttention, Subscriptions } from "./Subscriptions";
import { Trend } from "./Trend";

const topCauses = 5;

/** The overview's headline. It reports a healthy state only if every subscription does. */
function formatHeadline(all: Subscription[]): string {
  if (all.length === 0) return "Waiting for the first service";
  const attention = sum(all, countNeedingAttention);
  const parked = sum(all, (subscription) => subscription.parked);
  const unhealthy = all.filter(({ state }) => state !== "running" && state !== "unwatched").length;
  const summaries = [
    attention > 0 && formatCount(attention, "key needs attention", "keys need attention"),
    attention === 0 && parked > 0 && formatCount(parked, "key is being retried", "keys are being retried"),
    unhealthy > 0 && formatCount(unhealthy, "subscription is not running", "subscriptions are not running"),
  ];
  return summaries.filter(Boolean).join(", and ") || "Nothing is stuck";
}

function Totals({ all }: { all: Subscription[] }): VNode {
  const renderTotal = (label: string, value: ComponentChildren, to: string, tone = ""): VNode => (
    <a href={to}>
      <span class="quiet">{label}</span> <strong class={tone}>{value}</strong>
    </a>
  );
  const attention = sum(all, countNeedingAttention);
  const [oldest] = all
    .flatMap((subscription) => subscription.oldest ?? [])
    .sort((a, b) => Date.parse(a) - Date.parse(b));
  return (
    <div class="totals panel">
      {renderTotal(
        "Needs attention",
        formatNumber(attention),
        href("entries", { status: "attention" }),
        attention ? "bad" : "",
      )}
      {renderTotal(
        "Scheduled",
        formatNumber(sum(all, (subscription) => subscription.statuses.scheduled ?? 0)),
        href("entries", { status: "scheduled" }),
      )}
      {renderTotal("Records held", formatNumber(sum(all, (subscription) => subscription.held)), href("entries"))}
      {renderTotal("Oldest", oldest ? <When at={oldest} form="age" /> : "–", href("entries"))}
    </div>
  );
}

function TopCauses(): VNode {
  const loaded = useLive(null, (signal) => loadCauses({}, signal));
  return (
    <Panel title="Main causes" tools={<a href={href("causes")}>All causes</a>}>
      {loaded.data ? (
        <CauseTable causes={loaded.data} maxRows={topCauses}>
          <Empty title="No key is parked" />
        </CauseTable>
      ) : (
        <Loading loaded={loaded} />
      )}
    </Panel>
  );
}

/** So that a second operator does not start the same job again. */
function RunningJobs(): VNode | null {
  const { data } = useLive(
    null,
    (signal) => getBody(api.GET("/v1/jobs", { params: { query: { limit: 50 } }, signal })),
    { minInterval: 1000 },
  );
  const running = data?.jobs.filter(({ state }) => state === "running").length;
  return running ? (
    <a href={href("activity")}>{formatCount(running, "bulk job is running", "bulk jobs are running")}</a>
  ) : null;
}

export function OverviewPage({ params }: { params: Params }): VNode {
  const loaded = useStore(status);
  const all = loaded.data?.subscriptions;
  const title = all ? formatHeadline(all) : "Overview";
  useTitle(title);
  if (!all) return <Loading loaded={loaded} />;
  return (
    <>
      <header class="heading">
        <h1>{title}</h1>
        <RunningJobs />
      </header>
      {loaded.data?.problem && (
        <p class="bad" role="alert">
          <Text of={`Ops: ${loaded.data.problem}`} />
        </p>
      )}
      {all.length === 0 ? (
        <div class="panel">
          <Empty title="No service reports here">
            <p>
              A service appears here once it runs on the same broker and with the same <code>--context</code> as ops:
            </p>
            <p class="code">layby run -b BROKER --service billing --topic orders --http http://localhost:8080/charge</p>
          </Empty>
        </div>
      ) : (
        <>
          <Totals all={all} />
          <div class="pair">
            <TopCauses />
            <Trend range={params.range} />
          </div>
          <Subscriptions all={all} opened={params.shards} />
        </>
      )}
      <Roles subscriptions={all} withShards={params.roles === "all"} />
    </>
  );
}
