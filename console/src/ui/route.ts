// Each view is a page's name and a query. Links are relative, so that a proxy may serve ops under any path.
import { Store } from "./store";

/** Ops has the same list. */
export type Page = "" | "causes" | "entries" | "entry" | "activity" | "job" | "archive";
export type Params = Partial<Record<string, string>>;

export interface Route {
  page: string;
  params: Params;
}

const readRoute = (): Route => ({
  page: location.pathname.slice(location.pathname.lastIndexOf("/") + 1),
  params: Object.fromEntries(new URLSearchParams(location.search)),
});

export const route = new Store(readRoute());

export function toQueryString(params: Params): string {
  const given = Object.entries(params).filter((pair): pair is [string, string] => pair[1] !== undefined);
  return new URLSearchParams(given).toString();
}

export function href(page: Page, params: Params = {}): string {
  const query = toQueryString(params);
  return `./${page}${query && "?"}${query}`;
}

/** This view with some parameters changed. */
export const getCurrentHref = (changes: Params): string =>
  href(route.value.page as Page, { ...route.value.params, ...changes });

export function navigate(url: string): void {
  if (new URL(url, location.href).href !== location.href) history.pushState(null, "", url);
  route.set(readRoute());
}

/** Makes ordinary links change the view without loading the page again. */
export function followLinks(): void {
  addEventListener("popstate", () => route.set(readRoute()));
  addEventListener("click", (event) => {
    const url = event.target instanceof Element && event.target.closest("a[href^='./']")?.getAttribute("href");
    if (!url || event.button !== 0 || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(url);
  });
}
