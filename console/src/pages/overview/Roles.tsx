import type { VNode } from "preact";
import { getBody, api } from "../../api/client";
import { useLive } from "../../api/live";
import type { Role, Subscription } from "../../api/types";
import { formatCount } from "../../text/format";
import { Badge, Figure, type Label, Panel, Loading } from "../../ui/parts";
import { getCurrentHref } from "../../ui/route";
import { Line } from "../../ui/Text";

const interval = 3000;

function getLeaseLabel({ holder, lease }: Role): Label {
  if (holder === null || lease === null) return { text: "Vacant", tone: "quiet" };
  return lease.live ? { text: "Led", tone: "good" } : { text: "Lapsed", tone: "warn", hint: "Its lease has run out." };
}

/** The shards' roles would crowd the others out, and their owners are shown with their subscriptions. */
export function Roles({ subscriptions, withShards }: { subscriptions: Subscription[]; withShards: boolean }): VNode {
  const loaded = useLive(null, (signal) => getBody(api.GET("/v1/roles", { signal })), {
    maxInterval: interval,
    minInterval: interval,
  });
  const names = new Set(subscriptions.map(({ service, subscription }) => `${service}.${subscription}`));
  const all = loaded.data?.roles ?? [];
  const others = all.filter(({ role }) => !names.has(/([^.]+\.[^.]+)\.\d+$/.exec(role)?.[1] ?? ""));
  const toggle = (
    <a href={getCurrentHref({ roles: withShards ? undefined : "all" })}>
      {withShards ? "Hide" : "Show"} {formatCount(all.length - others.length, "shard role")}
    </a>
  );
  return (
    <Panel title="Roles" tools={all.length > others.length && toggle}>
      {loaded.data ? (
        <table>
          <thead>
            <tr>
              <th>Role</th>
              <th class="w-status">Lease</th>
              <th>Leader</th>
              <th class="figure wide">Term</th>
              <th class="figure wide">Standbys</th>
            </tr>
          </thead>
          <tbody>
            {(withShards ? all : others).map((role) => (
              <tr key={role.role}>
                <td class="cut">
                  <Line of={role.role} />
                </td>
                <td>
                  <Badge {...getLeaseLabel(role)} />
                </td>
                <td class="cut">
                  <Line of={role.holder ?? ""} />
                </td>
                <td class="figure wide">{role.term}</td>
                <td class="figure wide">
                  <Figure of={role.standbys.length} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      ) : (
        <Loading loaded={loaded} />
      )}
    </Panel>
  );
}
