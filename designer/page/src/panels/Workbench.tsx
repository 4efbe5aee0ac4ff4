import { type ReactNode, useState } from "react";
import type { Graph } from "../graph/graph";
import { useStore } from "../state/store";
import { Tabs } from "../ui/controls";
import { Pane } from "../ui/Pane";
import { NodeList } from "./NodeList";
import { Palette } from "./Palette";
import { Templates } from "./Templates";

interface Props {
  /** For the node list. By default, the model's. */
  graph?: Graph;
  canEdit?: boolean;
  dock?: { label: string; size: number; content: ReactNode };
  /** Those that show pictures are wide. */
  isWide?: boolean;
  details?: ReactNode;
  children: ReactNode;
}

const LISTS = ["Nodes", "Operators", "Templates"] as const;

/** What every view has: a list, a canvas, a dock beneath it, and details. */
export function Workbench({ canEdit, dock, isWide, details, children, ...props }: Props) {
  const model = useStore((state) => state.graph);
  const [chosen, choose] = useState<(typeof LISTS)[number]>(
    canEdit && !model.nodes.length ? "Operators" : "Nodes",
  );
  return (
    <div className="workbench">
      <Pane side="left" label="Lists" size={250}>
        {canEdit && <Tabs label="Lists" names={LISTS} chosen={chosen} choose={choose} />}
        {chosen === "Nodes" && <NodeList graph={props.graph ?? model} />}
        {chosen === "Operators" && <Palette />}
        {chosen === "Templates" && <Templates />}
      </Pane>
      <main>
        <div className="stage">{children}</div>
        {dock && (
          <Pane side="bottom" label={dock.label} size={Math.min(dock.size, innerHeight * 0.48)}>
            {dock.content}
          </Pane>
        )}
      </main>
      {details && (
        <Pane side="right" label={isWide ? "Values" : "Details"} size={isWide ? 400 : 320}>
          <div className="scrolls">{details}</div>
        </Pane>
      )}
    </div>
  );
}
