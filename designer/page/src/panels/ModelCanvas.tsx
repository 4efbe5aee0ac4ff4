import { ChevronRight } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { Canvas } from "../canvas/Canvas";
import type { Marks } from "../canvas/look";
import { enter, goTo } from "../state/model";
import { attempt, type Crumb, select, useStore } from "../state/store";
import { Link, Select } from "../ui/controls";
import { addOperator, connect } from "./editing";

export function Breadcrumbs(props: { name: string; trail: Crumb[]; go(trail: Crumb[]): unknown }) {
  const { trail, go } = props;
  const last = trail.at(-1);
  // Only an If has two.
  const twin = last?.scope.replace(/(then|else)(?=_branch$)/, (side) =>
    side === "then" ? "else" : "then",
  );
  return (
    <nav className="floating crumbs" aria-label="Breadcrumbs">
      <Link onClick={() => go([])}>{props.name}</Link>
      {[...trail.entries()].map(([place, crumb]) => (
        <Fragment key={place}>
          <ChevronRight className="small" />
          {crumb === last && twin && twin !== crumb.scope ? (
            <Select
              label="Branch"
              value={crumb.scope}
              options={[crumb.scope, twin].map((scope) => [
                scope,
                scope.slice(-"then_branch".length),
              ])}
              choose={(scope) =>
                attempt(async () =>
                  go([
                    ...trail.slice(0, -1),
                    { ...crumb, scope, title: scope.slice(-"then_branch".length) },
                  ]),
                )
              }
            />
          ) : (
            <Link onClick={() => go(trail.slice(0, place + 1))}>{crumb.title}</Link>
          )}
        </Fragment>
      ))}
    </nav>
  );
}

/** The open model's graph. */
export function ModelCanvas({
  marks,
  canEdit,
  children,
}: {
  marks: Marks;
  canEdit?: boolean;
  children?: ReactNode;
}) {
  const graph = useStore((state) => state.graph);
  const { name, lineage, revision } = useStore((state) => state.status);
  const trail = useStore((state) => state.trail);
  const selection = useStore((state) => state.selection);
  const sight = useStore((state) => state.sight);
  return (
    <Canvas
      {...{ graph, name, revision, marks, selection, sight, select, enter }}
      identity={`${lineage} ${graph.outline.scope}`}
      connect={canEdit ? (value, card) => attempt(() => connect(value, card)) : undefined}
      add={canEdit ? (op, hit) => attempt(() => addOperator(op, hit)) : undefined}
    >
      <Breadcrumbs name={name} trail={trail} go={goTo} />
      {children}
    </Canvas>
  );
}
