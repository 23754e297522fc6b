// Sends an action, and shows its result on every page.
import type { VNode } from "preact";
import { getBody, api, toApiError, ApiError, generateId } from "../api/client";
import { refresh, sleep } from "../api/live";
import type { ActionProgress, ActionRequest } from "../api/types";
import { toSentence } from "../text/format";
import { Badge, type Label } from "../ui/parts";
import { Store, useStore } from "../ui/store";
import { Text } from "../ui/Text";
import { getClaimedName } from "./claimed-name";
import { kinds, getResultLabel } from "./kinds";

const successDisplayMillis = 8000;

export interface SentAction {
  request: ActionRequest;
  /** The key or subscription. */
  subject: string;
  /** The corrected value of a `replace`. */
  value?: Blob;
  progress?: ActionProgress;
  failure?: ApiError;
}

export const sentActions = new Store<SentAction[]>([]);

const dismiss = (action: string): void =>
  sentActions.set(sentActions.value.filter(({ request }) => request.action !== action));

async function send({ request, value }: SentAction): Promise<ActionProgress | undefined> {
  const [user, wait] = [getClaimedName(), "3s"];
  if (value === undefined) {
    const body = { actions: [request], user };
    return (await getBody(api.POST("/v1/actions", { params: { query: { wait } }, body }))).actions[0];
  }
  const { id = "", action, note } = request;
  return getBody(
    api.POST("/v1/entries/{entry}/replace", {
      params: { path: { entry: id }, query: { action, note, user, wait } },
      headers: { "Content-Type": "application/octet-stream" },
      body: value,
      bodySerializer: (body) => body,
    }),
  );
}

/** A replica that is behind does not know the action yet. */
async function pollProgress(
  sentAction: SentAction,
  { decided, action }: ActionProgress,
): Promise<ActionProgress | undefined> {
  if (!decided) return send(sentAction);
  return getBody(api.GET("/v1/actions/{action}", { params: { path: { action } } })).catch((error: unknown) => {
    if (toApiError(error).status === 404) return send(sentAction);
    throw error;
  });
}

/** Ops applies an id once, so this may be repeated. Only the first request waits: a browser has few connections. */
async function sendAndTrack(sentAction: SentAction): Promise<void> {
  const { action } = sentAction.request;
  const isSameAction = (item: SentAction): boolean => item.request.action === action;
  const show = (progress?: ActionProgress, failure?: ApiError): void =>
    sentActions.set(
      sentActions.value.map((item) => (isSameAction(item) ? { ...sentAction, progress, failure } : item)),
    );
  let progress: ActionProgress | undefined;
  show();
  try {
    progress = await send(sentAction);
    while (progress && !progress.settled && sentActions.value.some(isSameAction)) {
      show(progress);
      await sleep(1000);
      progress = await pollProgress(sentAction, progress);
    }
    show(progress);
    refresh();
    if (progress?.result === "done") setTimeout(() => dismiss(action), successDisplayMillis);
  } catch (error) {
    // Only an error on the very first request shows that ops does not have the action.
    const failure = toApiError(error);
    show(undefined, progress || sentAction.failure ? new ApiError(0, failure.message) : failure);
  }
}

export function submitAction(subject: string, fields: Omit<ActionRequest, "action">, value?: Blob): void {
  const sentAction = { subject, value, request: { ...fields, action: generateId() } };
  const others = sentActions.value.filter((item) => item.subject !== subject || !item.progress?.settled);
  sentActions.set([...others, sentAction]);
  void sendAndTrack(sentAction);
}

function describe({ request, progress, failure }: SentAction): [Label, string] {
  if (failure?.retriable) {
    return [
      { text: "No answer", tone: "bad" },
      `${toSentence(failure.message)} The action may still take effect, once.`,
    ];
  }
  if (failure) return [getResultLabel(request.kind, "refused"), toSentence(failure.message)];
  if (!progress) return [{ text: `${kinds[request.kind].name}…`, tone: "busy" }, ""];
  const label = getResultLabel(request.kind, progress.result);
  return [label, progress.detail || (label.hint ?? "")];
}

export function Outcomes(): VNode {
  return (
    <div class="outcomes" role="status" aria-label="Outcomes">
      {useStore(sentActions).map((item) => {
        const [label, detail] = describe(item);
        return (
          <div class="outcome" key={item.request.action}>
            <Badge {...label} />
            <bdi class="name">{item.subject}</bdi>
            <button class="plain" aria-label="Dismiss" onClick={() => dismiss(item.request.action)}>
              ×
            </button>
            {detail && (
              <p>
                <Text of={detail} lines />
              </p>
            )}
            {item.failure?.retriable && <button onClick={() => void sendAndTrack(item)}>Send again</button>}
          </div>
        );
      })}
    </div>
  );
}
