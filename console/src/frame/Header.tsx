import type { VNode } from "preact";
import { getFormField } from "../actions/Confirm";
import { me } from "../api/ops";
import icon from "../icon.svg";
import { getStoredToken, signOut } from "../session/token";
import { Tabs } from "../ui/parts";
import { href, navigate, type Page } from "../ui/route";
import { useStore } from "../ui/store";
import { Text } from "../ui/Text";
import { ConnectionBadge } from "./Connection";

/** A section's first page is the one that its link opens. */
const sections: Record<string, [Page, ...Page[]]> = {
  Overview: [""],
  Causes: ["causes"],
  Entries: ["entries", "entry"],
  Activity: ["activity", "job"],
  Archive: ["archive"],
};

function Search(): VNode {
  const submitSearch = (form: HTMLFormElement): void => {
    const search = getFormField(new FormData(form), "search").trim();
    form.reset();
    navigate(href("entries", { search: search || undefined }));
    document.querySelector("main")?.focus();
  };
  return (
    <form
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        submitSearch(event.currentTarget);
      }}
    >
      <input
        type="search"
        name="search"
        aria-label="Find a key"
        aria-keyshortcuts="/"
        placeholder="Find a key, such as order-123 or 123"
        autocomplete="off"
        spellcheck={false}
      />
    </form>
  );
}

function Account(): VNode {
  const user = useStore(me);
  return (
    <div class="account">
      <ConnectionBadge />
      {user?.name && (
        <span class="cut quiet">
          <Text of={user.name} />
        </span>
      )}
      {user?.role === "viewer" && <span class="tag">View only</span>}
      {getStoredToken() !== null && (
        <button class="plain" onClick={signOut}>
          Sign out
        </button>
      )}
    </div>
  );
}

export function Header({ page }: { page: string }): VNode {
  return (
    <header class="top">
      <a class="brand" href={href("")}>
        <img src={icon} alt="" width={22} height={22} />
        layby
      </a>
      <Tabs
        label="Pages"
        variant="tabs"
        tabs={Object.entries(sections).map(([content, pages]) => ({
          content,
          href: href(pages[0]),
          current: pages.some((candidate) => candidate === page),
        }))}
      />
      <Search />
      <Account />
    </header>
  );
}
