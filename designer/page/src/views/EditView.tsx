import { CircleCheck, CircleX, FolderOpen, Plus, TriangleAlert, Workflow } from "lucide-react";
import { useMemo, useState } from "react";
import type { Badge, Marks } from "../canvas/look";
import { report } from "../data/report";
import type { Problem, Summary } from "../data/types";
import { pickModel } from "../dialogs/filing";
import { addInput } from "../dialogs/values";
import { Details } from "../panels/Details";
import { ModelCanvas } from "../panels/ModelCanvas";
import { Workbench } from "../panels/Workbench";
import { visit } from "../state/model";
import { useStore } from "../state/store";
import { Button, Empty } from "../ui/controls";
import { counted } from "../ui/format";
import { List } from "../ui/List";

function marksOf(summary: Summary | null, scope: string): Marks {
  const badges = new Map<number, Badge>();
  const values = new Map<string, Problem["severity"]>();
  // Errors come first, and so win.
  for (const { id, value, severity, graph } of summary?.problems.toReversed() ?? []) {
    if (graph !== scope) continue;
    if (typeof id === "number") badges.set(id, { text: "!", tone: severity });
    else if (value) values.set(value, severity);
  }
  return { badges, values };
}

function Problems({ summary }: { summary: Summary | null }) {
  const [picked, setPicked] = useState<Problem>();
  const { errors = 0, warnings = 0, problems = [] } = summary ?? {};
  return (
    <>
      <header className="bar-of-dock">
        <h2>Problems</h2>
        <output className="actions">
          {summary && !problems.length && (
            <span className="chip good">
              <CircleCheck /> None
            </span>
          )}
          {errors > 0 && <span className="chip error">{counted(errors, "error")}</span>}
          {warnings > 0 && <span className="chip warning">{counted(warnings, "warning")}</span>}
        </output>
      </header>
      <List
        label="Problems"
        items={problems}
        height={26}
        current={picked ? problems.indexOf(picked) : -1}
        pick={(problem) => [setPicked(problem), visit(problem.graph, problem.id, problem.value)]}
        attributes={({ message, remedy }) => ({ title: `${message}\n${remedy}` })}
      >
        {({ severity, node, message, remedy }) => (
          <>
            {severity === "error" ? (
              <CircleX className="error" />
            ) : (
              <TriangleAlert className="warning" />
            )}
            {node && <b>{node}</b>}
            <span className="line">
              {message} <small>{remedy}</small>
            </span>
          </>
        )}
      </List>
    </>
  );
}

export function EditView() {
  const summary = useStore((state) => state.summary);
  const { outline, nodes } = useStore((state) => state.graph);
  const marks = useMemo(() => marksOf(summary, outline.scope), [summary, outline.scope]);
  const canEdit = !report;
  const isEmpty = !nodes.length && !outline.inputs.length;
  const size = 40 + Math.min(summary?.problems.length ?? 0, 4) * 27;
  return (
    <Workbench
      canEdit={canEdit}
      details={<Details canEdit={canEdit} />}
      dock={{ label: "Problems", size, content: <Problems summary={summary} /> }}
    >
      <ModelCanvas marks={marks} canEdit={canEdit}>
        {canEdit && isEmpty && outline.scope && (
          <Empty icon={Workflow} title="An empty graph">
            Add operators, and make a result an output. A subgraph can read the values around it.
          </Empty>
        )}
        {canEdit && isEmpty && !outline.scope && (
          <Empty icon={Workflow} title="An empty graph">
            Start with an input, and then add operators after it. Or drop a model here.
            <div className="actions">
              <Button icon={Plus} kind="primary" onClick={addInput}>
                Start with an input
              </Button>
              <Button icon={FolderOpen} onClick={pickModel}>
                Open a model
              </Button>
            </div>
          </Empty>
        )}
      </ModelCanvas>
    </Workbench>
  );
}
