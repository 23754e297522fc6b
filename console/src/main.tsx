import "./styles/base.css";
import "./styles/frame.css";
import "./styles/parts.css";
import "./styles/tables.css";
import "./styles/dialogs.css";
import "./styles/overview.css";
import "./styles/entry.css";
import { render } from "preact";
import { startLiveUpdates } from "./api/live";
import { watchOps } from "./api/ops";
import { App } from "./frame/App";
import { onTokenChange, signIn, takeLinkToken } from "./session/token";
import { followLinks } from "./ui/route";
import { listenForShortcuts } from "./ui/shortcuts";

/** A sign-in link may be opened by someone who is signed in already. */
async function followSignInLink(): Promise<boolean> {
  const token = takeLinkToken();
  return token !== null && (await signIn(token)) === null;
}

addEventListener("hashchange", () => void followSignInLink().then((changed) => changed && location.reload()));
onTokenChange(() => location.reload());
await followSignInLink();

watchOps();
startLiveUpdates();
followLinks();
listenForShortcuts();
render(<App />, document.body.appendChild(document.createElement("div")));
