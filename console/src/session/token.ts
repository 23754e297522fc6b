// The token lives in this origin's storage and travels as a header, which no other site can make a browser send.
// The cookie that ops gives for it opens only the console's page: browsers share cookies between ports.

const storageKey = "layby-token";
const cookieName = "layby_console";

export const getStoredToken = (): string | null => localStorage.getItem(storageKey);

export const getAuthorizationHeaders = (token = getStoredToken()): Record<string, string> =>
  token === null ? {} : { Authorization: `Bearer ${token}` };

/** An address that is throttled for wrong tokens gets 429 in place of 401, with the same header. */
export const isUnknownToken = ({ status, headers }: Response): boolean =>
  status === 401 || (status === 429 && headers.has("WWW-Authenticate"));

/** The token of a sign-in link, which this takes out of the address bar. */
export function takeLinkToken(): string | null {
  const encoded = /^#token=(.+)$/.exec(location.hash)?.[1];
  if (encoded === undefined) return null;
  history.replaceState(null, "", location.pathname + location.search);
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded;
  }
}

/** Keeps the token if ops knows it, so that a bad link signs nobody out. Otherwise says what went wrong. */
export async function signIn(token: string): Promise<string | null> {
  const unknown = "Ops does not know this token.";
  if (!/^[!-~]+$/.test(token)) return unknown;
  const response = await fetch("session", { method: "POST", headers: getAuthorizationHeaders(token) }).catch(
    () => null,
  );
  if (response === null) return "Ops cannot be reached. Check that it is running.";
  if (isUnknownToken(response)) return unknown;
  if (!response.ok) return `Ops answered with status ${response.status}. Try again in a moment.`;
  // Without this check, a browser that drops the cookie would sign in and reload for ever.
  const pageResponse = await fetch("./", { method: "HEAD" }).catch(() => null);
  if (!pageResponse?.ok) return "The browser did not keep ops's cookie. Allow cookies for this site, and try again.";
  localStorage.setItem(storageKey, token);
  return null;
}

/** Leads to the sign-in page, at the same address. */
export function signOut(): void {
  localStorage.removeItem(storageKey);
  document.cookie = `${cookieName}=; Max-Age=0`;
  location.reload();
}

/** Tells when another tab signs out, or in as someone else. */
export function onTokenChange(listener: () => void): void {
  addEventListener("storage", (event) => {
    if (event.key === storageKey || event.key === null) listener();
  });
}
