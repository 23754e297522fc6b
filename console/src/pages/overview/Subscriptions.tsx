import { Fragment, type VNode } from "preact";
import { openSubscriptionDialog } from "../../actions/single";
import { useCanAct } from "../../api/ops";
import type { Shard, Subscription } from "../../api/types";
import { formatCount, formatSubscriptionName } from "../../text/format";
import { Badge, Figure, type Label, Panel } from "../../ui/parts";
import { getCurrentHref, href } from "../../ui/route";
import { useStableRowOrder } from "../../ui/stable-rows";
import { states } from "../../ui/subscription";
import { Text } from "../../ui/Text";
import { When } from "../../ui/When";

export const countNeedingAttention = ({ statuses }: Subscription): number =>
  (statuses.exhausted ?? 0) + (statuses.unrecoverable ?? 0);

function getShardLabel(shard: Shard, { state }: Subscription): Label {
  if (shard.stopped_at !== null) return states.stopped;
  if (shard.silent_since !== null) return states.silent;
  if (shard.problem !== null) return states.problem;
  if (state === "standby" || state === "retiring") return states[state];
  if (shard.paused) return states.paused;
  if (shard.outage !== null) return states.outage;
  return shard.owner === "" ? states.incomplete : states.running;
}

function ShardRow({ shard, of }: { shard: Shard; of: Subscription }): VNode {
  return (
    <tr class="inner">
      <td>Shard {shard.shard}</td>
      <td>
        <Badge {...getShardLabel(shard, of)} />
      </td>
      <td class="cut after-figures" colSpan={4}>
        <Text of={shard.owner} /> <span class="quiet">term {shard.term}</span>
      </td>
      <td class="figure" data-label="Lag">
        <Figure of={shard.lag} />
      </td>
      <td />
      <td class="figure quiet" data-label="Heard">
        <When at={shard.heard_at} />
      </td>
      <td />
    </tr>
  );
}

/** The shards' problems, without duplicates. */
function ShardProblems({ of }: { of: Subscription }): VNode | null {
  const canAct = useCanAct();
  const messages = [
    ...new Set(
      of.shards.flatMap(
        ({ problem, outage }) => problem ?? (outage === null ? [] : `Waiting for the handler: ${outage}`),
      ),
    ),
  ];
  if (of.state === "silent")
    messages.unshift("No heartbeat: check that the service is running. These figures may be old.");
  if (of.state === "stopped") messages.unshift("No node is running. These figures are as of the stop.");
  messages.push(...new Set(of.shards.flatMap(({ throttling }) => throttling ?? [])));
  if (of.warning !== null) messages.push(`Warning: ${of.warning}`);
  if (messages.length === 0) return null;
  return (
    <tr class="trouble">
      <td colSpan={10}>
        <div>
          <p>
            <Text
              of={messages.slice(0, 3).join("\n") + (messages.length > 3 ? `\nand ${messages.length - 3} more` : "")}
              lines
            />
          </p>
          {canAct && of.shards.some(({ problem }) => problem?.includes("accept-gap")) && (
            <button onClick={() => openSubscriptionDialog("accept_gap", of)}>Accept gap…</button>
          )}
        </div>
      </td>
    </tr>
  );
}

function SubscriptionRow({ of, open }: { of: Subscription; open: boolean }): VNode {
  const canAct = useCanAct();
  const name = formatSubscriptionName(of);
  const getEntriesHref = (status?: string): string =>
    href("entries", { service: of.service, subscription: of.subscription, status });
  const reporting = of.shards.filter(
    ({ owner, silent_since, stopped_at }) => owner !== "" && silent_since === null && stopped_at === null,
  );
  const paused = of.shards.some((shard) => shard.paused);
  const verb = paused ? "Resume" : "Pause";
  const attention = countNeedingAttention(of);
  return (
    <tr>
      <td class="cut">
        <a class="strong" href={getEntriesHref()} title={name} data-row>
          {name}
        </a>
      </td>
      <td>
        <Badge {...states[of.state]} />
      </td>
      <td class="figure" data-label="Parked">
        <Figure of={of.parked} />
      </td>
      <td class="figure" data-label="Attention">
        {attention === 0 ? (
          <Figure of={0} />
        ) : (
          <a class="bad strong" href={getEntriesHref("attention")}>
            <Figure of={attention} />
          </a>
        )}
      </td>
      <td class="figure" data-label="Held">
        <Figure of={of.held} />
      </td>
      <td class="figure" data-label="Oldest">
        {of.oldest ? <When at={of.oldest} form="age" /> : <span class="quiet">–</span>}
      </td>
      <td class="figure" data-label="Lag">
        <Figure of={of.lag} />
      </td>
      <td class="after-figures">
        {of.shards.length > 0 && (
          <a class="opens" href={getCurrentHref({ shards: open ? undefined : name })} aria-expanded={open}>
            {reporting.length}/{of.shard_count} on{" "}
            {formatCount(new Set(reporting.map(({ owner }) => owner)).size, "node")}
          </a>
        )}
      </td>
      <td class="figure quiet" data-label="Heard">
        {of.heard_at && <When at={of.heard_at} />}
      </td>
      <td class="figure action">
        {canAct && of.state !== "unwatched" && (
          <button
            class="small"
            aria-label={`${verb} ${name}`}
            onClick={() => openSubscriptionDialog(paused ? "resume" : "pause", of)}
          >
            {verb}…
          </button>
        )}
      </td>
    </tr>
  );
}

export function Subscriptions({ all, opened }: { all: Subscription[]; opened?: string }): VNode {
  const [rows, handlers] = useStableRowOrder(all, formatSubscriptionName);
  return (
    <Panel title="Subscriptions">
      <table class="subscriptions" {...handlers}>
        <thead>
          <tr>
            <th>Name</th>
            <th class="w-status">State</th>
            <th class="figure">Parked</th>
            <th class="figure">Attention</th>
            <th class="figure">Held</th>
            <th class="figure">Oldest</th>
            <th class="figure">Lag</th>
            <th class="after-figures w-name">Shards</th>
            <th class="figure">Heard</th>
            <th class="figure">
              <span class="unseen">Actions</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ key, item }) => (
            <Fragment key={key}>
              <SubscriptionRow of={item} open={key === opened} />
              <ShardProblems of={item} />
              {key === opened && item.shards.map((shard) => <ShardRow shard={shard} of={item} />)}
            </Fragment>
          ))}
        </tbody>
      </table>
    </Panel>
  );
}
