import { X } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { isCancelled, messageOf, setState } from "../state/store";
import { Button, IconButton, Note } from "../ui/controls";

let opened = 0;

/** Resolves with what the dialog gives to `close`, which is nothing if it is dismissed. */
export function show<T = void>(
  content: (close: (result?: T) => void) => ReactNode,
): Promise<T | undefined> {
  const key = opened++;
  return new Promise((resolve) => {
    const close = (result?: T) => {
      setState(({ dialogs }) => ({ dialogs: dialogs.filter((dialog) => dialog.key !== key) }));
      resolve(result);
    };
    setState(({ dialogs }) => ({ dialogs: [...dialogs, { key, content: content(close) }] }));
  });
}

interface Props {
  title: string;
  dismiss(): void;
  /** The main button. A failure of `submit` is shown, and the dialog stays. */
  action?: string;
  submit?(): unknown;
  extra?: ReactNode;
  children: ReactNode;
}

export function Dialog({ title, dismiss, action, submit, extra, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [failure, setFailure] = useState("");
  const [isBusy, setBusy] = useState(false);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    const first = element?.querySelector<HTMLElement>(".body :is(input, select, textarea)");
    (
      first ?? element?.querySelector<HTMLElement>(".body button, footer button:last-child")
    )?.focus();
    if (first instanceof HTMLInputElement) first.select();
    return () => element?.close();
  }, []);

  async function send() {
    setBusy(true);
    try {
      await submit?.();
    } catch (error) {
      setFailure(isCancelled(error) ? "" : messageOf(error));
    }
    setBusy(false);
  }

  return (
    <dialog
      ref={dialog}
      aria-label={title}
      onCancel={(event) => event.target === dialog.current && dismiss()}
    >
      <form onSubmit={(event) => [event.preventDefault(), send()]}>
        <header>
          <h2>{title}</h2>
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss()} />
        </header>
        <div className="body">
          {children}
          {failure && <Note tone="error">{failure}</Note>}
        </div>
        <footer>
          {extra}
          <span className="spacer" />
          <Button onClick={() => dismiss()}>{action ? "Cancel" : "Close"}</Button>
          {action && (
            <button type="submit" className="button primary" disabled={isBusy}>
              {action}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}
