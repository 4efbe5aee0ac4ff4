import { Plus } from "lucide-react";
import { useMemo, useRef, useState } from "react";
import { OPERATOR_TYPE } from "../canvas/gestures";
import { ask } from "../data/server";
import { useLoaded } from "../state/jobs";
import { attempt, useStore } from "../state/store";
import { Button, Note } from "../ui/controls";
import { List } from "../ui/List";
import { Documentation, useOperator } from "./Documentation";
import { addAfterSelection } from "./editing";

interface Entry {
  op: string;
  summary: string;
  /** The opset in which it first appears, if that is newer than the model's. */
  needs?: number;
}

const shortName = ({ op }: Entry) => op.replace(/.*\./, "");

/** Names that begin with the query come first, and those whose text only mentions it last. */
function found(entries: Entry[], query: string): Entry[] {
  const text = query.trim().toLowerCase();
  const rank = (entry: Entry) => {
    const name = shortName(entry).toLowerCase();
    const tests = [name === text, name.startsWith(text), entry.op.toLowerCase().includes(text)];
    return [...tests, entry.summary.toLowerCase().includes(text)].indexOf(true);
  };
  return entries
    .filter((entry) => rank(entry) >= 0)
    .sort((a, b) => rank(a) - rank(b) || Number(!!a.needs) - Number(!!b.needs));
}

export const draggable = (op: string) => ({
  draggable: true,
  onDragStart: (event: React.DragEvent) => event.dataTransfer.setData(OPERATOR_TYPE, op),
});

export function Palette() {
  const lineage = useStore((state) => state.status.lineage);
  const loading = useRef<Promise<Entry[]>>(undefined);
  const { value, error } = useLoaded(() => {
    loading.current = ask<Entry[]>("operators");
    return loading.current;
  }, [lineage]);
  const [query, setQuery] = useState("");
  const [picked, setPicked] = useState<Entry>();
  const entries = useMemo(() => found(value ?? [], query), [value, query]);
  const chosen = picked ?? (query ? entries[0] : undefined);
  const operator = useOperator(chosen?.op);
  const add = (entry?: Entry) => entry && attempt(() => addAfterSelection(entry.op));
  // A quick typist's Enter comes before the list.
  const addTyped = async () =>
    add(chosen ?? (query ? found((await loading.current) ?? [], query)[0] : undefined));
  return (
    <>
      <input
        type="search"
        aria-label="Search the operators"
        placeholder={`Search ${value?.length ?? ""} operators`}
        value={query}
        onChange={({ target }) => [setQuery(target.value), setPicked(undefined)]}
        onKeyDown={({ key }) => key === "Enter" && attempt(addTyped)}
      />
      {error && <Note tone="error">{error}</Note>}
      <List
        label="Operators"
        items={entries}
        height={26}
        current={chosen ? entries.indexOf(chosen) : -1}
        pick={setPicked}
        use={add}
        attributes={(entry) => ({
          ...draggable(entry.op),
          title: entry.summary,
          "aria-label": entry.op,
        })}
      >
        {(entry) => (
          <>
            <b>{shortName(entry)}</b>
            <span className="tail">
              <bdi>
                {entry.needs ? `from opset ${entry.needs}` : entry.op.replace(/\.?[^.]*$/, "")}
              </bdi>
            </span>
          </>
        )}
      </List>
      {chosen ? (
        <div className="preview">
          <header>
            <h2>{shortName(chosen)}</h2>
            <Button icon={Plus} kind="primary" onClick={() => add(chosen)}>
              Add
            </Button>
          </header>
          {operator && <Documentation operator={operator} />}
        </div>
      ) : (
        <Note>
          Drag an operator onto a link or a node. A double click adds it after the selection.
        </Note>
      )}
    </>
  );
}
