import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ActionButtons } from "../../actions/ActionButtons";
import { openBulkDialog } from "../../actions/bulk";
import { openEntryDialog } from "../../actions/single";
import { getBody, api } from "../../api/client";
import { useLive } from "../../api/live";
import type { Entry, JobKind } from "../../api/types";
import { formatCount, formatNumber } from "../../text/format";
import { isStuck } from "../../ui/entry";
import { Pager, useTitle, Loading } from "../../ui/parts";
import { getCurrentHref, type Params, toQueryString } from "../../ui/route";
import { EntryTable, type Selection } from "./EntryTable";
import { parseFilter, parseQuery } from "./filter";
import { Filters } from "./Filters";
import { NoMatch } from "./NoMatch";
import { QueueTabs } from "./QueueTabs";

const limit = 100;

async function loadPage(
  params: Params,
  signal: AbortSignal,
): Promise<{ entries: Entry[]; next: string | null; total?: number }> {
  const query = { ...parseQuery(params), limit, after: params.after };
  const page = getBody(api.GET("/v1/entries", { params: { query }, signal }));
  if (params.search === undefined || params.key !== undefined || params.after !== undefined) return page;

  // order-1 comes before order-10 and its like.
  const exactly = { ...query, search: undefined, key: params.search };
  const [matches, exact] = await Promise.all([
    page,
    getBody(api.GET("/v1/entries", { params: { query: exactly }, signal })),
  ]);
  const entries = new Map([...exact.entries, ...matches.entries].map((entry) => [entry.entry, entry]));
  return { ...matches, entries: [...entries.values()] };
}

function List({ params }: { params: Params }): VNode {
  const loaded = useLive(params, (signal) => loadPage(params, signal));
  const [selection, setSelection] = useState<Selection>(new Map());
  const page = loaded.data;
  if (!page || (loaded.failure && !loaded.failure.retriable)) {
    return (
      <>
        <Loading loaded={loaded} />
        {loaded.failure && params.search !== undefined && (
          <footer>
            <a href={getCurrentHref({ search: undefined, key: params.search })}>Look for exactly this key</a>
          </footer>
        )}
      </>
    );
  }

  const selected = [...selection.values()];
  const openDialog = (kind: JobKind): void => {
    const [only, ...others] = selected;
    // A shortcut leaves the focus on its row, where a click would have taken it to the button.
    const focused = document.activeElement?.closest<HTMLElement>("[data-entry]")?.dataset.entry;
    if (!only && focused !== undefined) {
      const entry = page.entries.find((candidate) => candidate.entry === focused);
      if (entry && isStuck(entry)) openEntryDialog(kind, entry);
    } else if (!only)
      openBulkDialog(kind, { filter: toQueryString({ ...parseFilter(params), status: params.status }) });
    else if (others.length === 0) openEntryDialog(kind, only, () => setSelection(new Map()));
    else openBulkDialog(kind, { ids: selected.map(({ id }) => id) });
  };
  const actionable = params.status !== "resolved" && params.status !== "draining";
  const order = params.status === "resolved" ? "latest" : "oldest";
  return (
    <>
      <div class="toolbar">
        {selected.length > 0 ? (
          <p>
            <strong>{formatNumber(selected.length)} selected</strong>{" "}
            <button class="plain" onClick={() => setSelection(new Map())}>
              Clear selection
            </button>
          </p>
        ) : (
          <p class="quiet">
            {page.total === undefined ? "A later page" : formatCount(page.total, "key")}, the {order} first
          </p>
        )}
        <Pager
          first={params.after !== undefined && getCurrentHref({ after: undefined })}
          next={page.next !== null && getCurrentHref({ after: page.next })}
        />
        {actionable && (
          <ActionButtons
            onSelect={openDialog}
            scope={selected.length > 0 ? "selected" : "all"}
            disabled={selected.length === 0 && page.next === null && !page.entries.some(isStuck)}
          />
        )}
      </div>
      <EntryTable entries={page.entries} maxRows={2 * limit} {...{ actionable, selection, setSelection }}>
        <NoMatch params={params} />
      </EntryTable>
    </>
  );
}

export function EntriesPage({ params }: { params: Params }): VNode {
  useTitle("Entries");
  return (
    <>
      <header class="heading">
        <h1>Entries</h1>
        <p class="quiet">Each is a key whose record failed, with its later records held behind it.</p>
      </header>
      <Filters params={params} />
      <div class="panel">
        <header class="with-tabs">
          <QueueTabs params={params} />
        </header>
        <List key={toQueryString(params)} params={params} />
      </div>
    </>
  );
}
