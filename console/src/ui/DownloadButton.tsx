import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { toApiError } from "../api/client";
import { toSentence } from "../text/format";
import { Text } from "./Text";

/** The type keeps a payload from ever being opened as a page. */
function saveFile(name: string, parts: BlobPart[]): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

interface Props {
  name: string;
  load: () => BlobPart[] | Promise<BlobPart[]>;
  children: string;
}

/** Saves a file whole, or says why it saved none. */
export function DownloadButton({ name, load, children }: Props): VNode {
  const [busy, setBusy] = useState(false);
  const [errorMessage, setErrorMessage] = useState("");
  const download = async (): Promise<void> => {
    setBusy(true);
    setErrorMessage("");
    try {
      saveFile(name, await load());
    } catch (error) {
      setErrorMessage(toSentence(toApiError(error).message));
    }
    setBusy(false);
  };
  return (
    <>
      {errorMessage && (
        <span class="bad" role="alert">
          <Text of={errorMessage} />
        </span>
      )}
      <button class="small" aria-busy={busy} onClick={() => void (busy || download())}>
        {busy ? "Downloading…" : children}
      </button>
    </>
  );
}
