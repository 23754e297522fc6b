import type { FunctionComponent, VNode } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { closeDialog, activeDialog } from "../actions/Confirm";
import { Outcomes } from "../actions/outcomes";
import { ArchivePage } from "../pages/archive/ArchivePage";
import { EntryPage } from "../pages/entry/EntryPage";
import { ActivityPage } from "../pages/jobs/ActivityPage";
import { JobPage } from "../pages/jobs/JobPage";
import { CausesPage } from "../pages/lists/CausesPage";
import { EntriesPage } from "../pages/lists/EntriesPage";
import { OverviewPage } from "../pages/overview/OverviewPage";
import { Empty } from "../ui/parts";
import { type Params, route } from "../ui/route";
import { useStore } from "../ui/store";
import { StaleNotice } from "./Connection";
import { Header } from "./Header";

const pages: Partial<Record<string, FunctionComponent<{ params: Params }>>> = {
  causes: CausesPage,
  entries: EntriesPage,
  entry: EntryPage,
  activity: ActivityPage,
  job: JobPage,
  archive: ArchivePage,
};

const shortcuts = { "/": "search", "j k": "next, previous", x: "select", r: "retry", s: "skip" };

function ActiveDialog(): VNode | null {
  useLayoutEffect(() => route.listen(closeDialog), []);
  return useStore(activeDialog);
}

/** After an upgrade, a page that was left open may get responses in an unknown format. */
function ErrorBoundary({ children }: { children: VNode }): VNode {
  const [error] = useErrorBoundary((thrown) => reportError(thrown)) as [unknown, unknown];
  if (!error) return children;
  return (
    <Empty title="This page could not be shown">
      <button onClick={() => location.reload()}>Reload the console</button>
    </Empty>
  );
}

export function App(): VNode {
  const { page, params } = useStore(route);
  const Page = pages[page] ?? OverviewPage;
  const pageKey = `${page} ${params.id ?? ""}`;
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [pageKey]);

  return (
    <>
      <Header page={page} />
      <main ref={main} tabIndex={-1}>
        <ErrorBoundary key={pageKey}>
          <Page params={params} />
        </ErrorBoundary>
      </main>
      <footer class="shortcuts">
        {Object.entries(shortcuts).map(([keys, effect]) => (
          <span>
            <kbd>{keys}</kbd> {effect}
          </span>
        ))}
      </footer>
      <StaleNotice />
      <Outcomes />
      <ActiveDialog />
    </>
  );
}
