import createClient from "openapi-fetch";
import { getAuthorizationHeaders, isUnknownToken, signOut } from "../session/token";
import { toHex } from "../text/bytes";
import type { paths } from "./schema";

/** How long ops may take beyond the `wait` that it was given. A job's own wait is 10 s. */
const timeoutMillis = { GET: 10_000, POST: 20_000 };

/** A failed API request. */
export class ApiError extends Error {
  /** `status` is 0 if ops was not reached. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  /** A retry may succeed, and the failed request may have been applied. */
  get retriable(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const toApiError = (error: unknown): ApiError =>
  error instanceof ApiError ? error : new ApiError(0, "ops cannot be reached");

function send(request: Request): Promise<Response> {
  const wait = parseInt(new URL(request.url).searchParams.get("wait") ?? "0") * 1000;
  const timeout = AbortSignal.timeout(wait + (request.method === "GET" ? timeoutMillis.GET : timeoutMillis.POST));
  return fetch(request, { redirect: "manual", signal: AbortSignal.any([request.signal, timeout]) });
}

// Relative, so that a proxy may serve ops under any path.
export const api = createClient<paths>({ baseUrl: new URL(".", location.href).href, fetch: send });
api.use({
  onRequest({ request }) {
    for (const [name, value] of Object.entries(getAuthorizationHeaders())) request.headers.set(name, value);
  },
});

/** The body of a request that succeeds. Throws ApiError. */
export async function getBody<Body>(
  request: Promise<{ data?: Body; error?: { error?: string }; response: Response }>,
): Promise<Body> {
  const { data, error, response } = await request.catch((cause: unknown) => {
    throw toApiError(cause);
  });
  if (data !== undefined) return data;
  if (isUnknownToken(response)) signOut();
  if (error?.error !== undefined) throw new ApiError(response.status, error.error);
  // Ops never redirects, and always says why it refuses: this is a proxy's answer.
  if (response.type === "opaqueredirect")
    throw new ApiError(0, "the proxy wants you to sign in again: reload the page");
  throw new ApiError(0, `ops cannot be reached: a proxy answered with status ${response.status}`);
}

/** For an action or a job. `crypto.randomUUID` is missing from pages that are served without TLS. */
export const generateId = (): string => toHex(crypto.getRandomValues(new Uint8Array(16)));
