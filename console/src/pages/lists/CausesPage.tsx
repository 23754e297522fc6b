import type { VNode } from "preact";
import { useLive } from "../../api/live";
import { useTitle, Loading } from "../../ui/parts";
import { type Params, toQueryString } from "../../ui/route";
import { loadCauses, maxCauses } from "./causes";
import { CauseTable } from "./CauseTable";
import { parseFilter, parseQuery } from "./filter";
import { Filters } from "./Filters";
import { NoMatch } from "./NoMatch";
import { QueueTabs } from "./QueueTabs";

export function CausesPage({ params }: { params: Params }): VNode {
  useTitle("Causes");
  const query = parseQuery(params);
  const loaded = useLive(query, (signal) => loadCauses(query, signal));
  const causes = loaded.data;
  return (
    <>
      <header class="heading">
        <h1>Causes</h1>
        <p class="quiet">
          Reasons that differ only in ids, numbers or quoted values are one cause. A # stands for those.
        </p>
      </header>
      <Filters params={params} />
      <div class="panel">
        <header class="with-tabs">
          <QueueTabs params={params} />
        </header>
        {causes ? (
          <CauseTable
            key={toQueryString(params)}
            causes={causes}
            within={{ ...parseFilter(params), status: params.status }}
            maxRows={maxCauses}
          >
            <NoMatch params={params} />
          </CauseTable>
        ) : (
          <Loading loaded={loaded} />
        )}
        {causes?.length === maxCauses && (
          <footer class="quiet">These are the first {maxCauses}. Filter to see others.</footer>
        )}
      </div>
    </>
  );
}
