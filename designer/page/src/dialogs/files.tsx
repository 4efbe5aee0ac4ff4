/** Choosing a file in the server's folder, or on the computer that shows the page. */

import { CornerLeftUp, File as FileIcon, Folder, Upload } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { ask, upload } from "../data/server";
import type { FileRef } from "../data/types";
import { useLoaded } from "../state/jobs";
import { attempt, getState } from "../state/store";
import { Button, Note } from "../ui/controls";
import { bytes } from "../ui/format";
import { Dialog, show } from "./Dialog";

export const nameOf = (file: FileRef) =>
  "path" in file ? file.path.replace(/.*\//, "") : file.name;

function Browser(props: {
  folder: string;
  suffixes: string[];
  go(folder: string): void;
  pick(name: string): void;
}) {
  const { folder, suffixes, go } = props;
  const { value, error } = useLoaded(
    () =>
      ask<{ entries: { name: string; bytes: number | null }[] }>("files", {
        path: folder,
        suffixes,
      }),
    [folder],
  );
  return (
    <>
      <code className="place">{`${getState().setup.folder}/${folder}`}</code>
      <div className="choices files">
        {folder && (
          <button type="button" onClick={() => go(folder.replace(/[^/]+\/$/, ""))}>
            <CornerLeftUp /> Up
          </button>
        )}
        {value?.entries.map(({ name, bytes: size }) => (
          <button
            key={name}
            type="button"
            onClick={() => (size === null ? go(`${folder}${name}/`) : props.pick(name))}
          >
            {size === null ? <Folder /> : <FileIcon />}
            {name} <span>{size === null ? "" : bytes(size)}</span>
          </button>
        ))}
        {value?.entries.length === 0 && (
          <Note>No {suffixes.slice(0, 4).join(" or ")} files here.</Note>
        )}
        {error && <Note tone="error">{error}</Note>}
      </div>
    </>
  );
}

function Opening(props: {
  title: string;
  suffixes: string[];
  above?: ReactNode;
  close(files?: FileRef[]): void;
}) {
  const { suffixes, close } = props;
  const [folder, go] = useState("");
  const input = useRef<HTMLInputElement>(null);
  const extra = (
    <>
      <Button icon={Upload} onClick={() => input.current?.click()}>
        From this computer
      </Button>
      <input
        ref={input}
        type="file"
        hidden
        multiple
        accept={suffixes.join()}
        onChange={async ({ target }) =>
          close(await attempt(() => Promise.all([...(target.files ?? [])].map(upload))))
        }
      />
    </>
  );
  return (
    <Dialog title={props.title} dismiss={close} extra={extra}>
      {props.above}
      <Browser
        folder={folder}
        suffixes={suffixes}
        go={go}
        pick={(name) => close([{ path: folder + name }])}
      />
    </Dialog>
  );
}

/** None if the user gives up. `above` gets what closes the dialog. */
export async function pickFiles(
  title: string,
  suffixes: string[],
  above?: (close: () => void) => ReactNode,
): Promise<FileRef[]> {
  const files = await show<FileRef[]>((close) => (
    <Opening {...{ title, suffixes, close }} above={above?.(close)} />
  ));
  return files ?? [];
}

interface Target {
  title: string;
  /** Its folder is shown first, and its suffix is the one to have. */
  proposal: string;
  /** The dialog stays until this has succeeded. */
  write?(path: string): Promise<unknown>;
}

function Saving({ title, proposal, write, close }: Target & { close(path?: string): void }) {
  const suffix = proposal.replace(/.*\./, ".");
  const [folder, go] = useState(proposal.replace(/[^/]*$/, ""));
  const [name, setName] = useState(proposal.replace(/.*\//, ""));
  async function submit() {
    if (!name.trim()) throw new Error("Give the file a name.");
    const path = folder + name.trim() + (name.trim().toLowerCase().endsWith(suffix) ? "" : suffix);
    await write?.(path);
    close(path);
  }
  return (
    <Dialog title={title} action="Save" submit={submit} dismiss={close}>
      <label className="question">
        File name
        <input value={name} spellCheck={false} onChange={({ target }) => setName(target.value)} />
      </label>
      <Browser folder={folder} suffixes={[suffix]} go={go} pick={setName} />
    </Dialog>
  );
}

export function pickTarget(target: Target): Promise<string | undefined> {
  return show<string>((close) => <Saving {...target} close={close} />);
}
