import type { VNode } from "preact";
import { getResultLabel } from "../../actions/kinds";
import { getBody, api } from "../../api/client";
import { useLive } from "../../api/live";
import type { Action } from "../../api/types";
import { formatSubscriptionName } from "../../text/format";
import { getEntryHref, getKey } from "../../ui/entry";
import { Badge, Empty, Panel, useTitle, Loading } from "../../ui/parts";
import { useStableRowOrder } from "../../ui/stable-rows";
import { Line, Name } from "../../ui/Text";
import { When } from "../../ui/When";
import { getActionName, getActor } from "../entry/History";
import { JobTable } from "./JobTable";

function ActionTable({ actions }: { actions: Action[] }): VNode {
  const [rows, handlers] = useStableRowOrder(actions, ({ action }) => action);
  return (
    <table {...handlers}>
      <thead>
        <tr>
          <th class="w-status">Action</th>
          <th class="w-key">Key</th>
          <th class="w-name">Result</th>
          <th class="w-name widest">Subscription</th>
          <th class="w-name wide">By</th>
          <th class="wide">Note</th>
          <th class="figure wide">Sent</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ key, item: action }) => (
          <tr key={key}>
            <td class="cut">{getActionName(action)}</td>
            <td class="cut">
              {action.id !== null && (
                <a href={getEntryHref(action.id)} title={action.id} data-row>
                  {"key" in action || action.key_base64 ? <Name of={getKey(action)} what="key" /> : action.id}
                </a>
              )}
            </td>
            <td class="cut quiet">
              <Badge {...getResultLabel(action.kind, action.result)} />{" "}
              {action.result !== "done" && <Line of={action.detail} />}
            </td>
            <td class="cut widest">{formatSubscriptionName(action)}</td>
            <td class="cut wide">
              <Line of={getActor(action)} />
            </td>
            <td class="cut wide">
              <Line of={action.note} />
            </td>
            <td class="figure quiet wide">
              <When at={action.at} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function ActivityPage(): VNode {
  useTitle("Activity");
  const jobs = useLive(null, (signal) => getBody(api.GET("/v1/jobs", { params: { query: { limit: 60 } }, signal })));
  const actions = useLive(null, (signal) =>
    getBody(api.GET("/v1/actions", { params: { query: { limit: 200 } }, signal })),
  );
  return (
    <>
      <header class="heading">
        <h1>Activity</h1>
        <p class="quiet">Who did what and why, the latest first.</p>
      </header>
      <Panel title="Bulk jobs">
        {!jobs.data && <Loading loaded={jobs} />}
        {jobs.data && (jobs.data.jobs.length > 0 ? <JobTable jobs={jobs.data.jobs} /> : <Empty title="None yet" />)}
      </Panel>
      <Panel title="Single actions">
        {!actions.data && <Loading loaded={actions} />}
        {actions.data &&
          (actions.data.actions.length > 0 ? (
            <ActionTable actions={actions.data.actions} />
          ) : (
            <Empty title="None yet" />
          ))}
      </Panel>
    </>
  );
}
