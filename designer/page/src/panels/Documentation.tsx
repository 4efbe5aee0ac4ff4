import { ask } from "../data/server";
import type { Operator } from "../data/types";
import { useLoaded } from "../state/jobs";
import { useStore } from "../state/store";
import { Prose } from "../ui/Prose";

export function useOperator(op: string | undefined): Operator | undefined {
  const scope = useStore((state) => state.graph.outline.scope);
  const revision = useStore((state) => state.status.revision);
  const { value } = useLoaded(
    () => (op ? ask<Operator>("operator", { op, scope }) : undefined),
    [op, scope, revision],
  );
  return value?.op === op ? value : undefined;
}

export function Documentation({ operator }: { operator: Operator }) {
  if (operator.template) return <p className="prose plain">{operator.doc}</p>;
  const ports = (list: Operator["inputs"]) =>
    list.map(({ name, doc, option, types }) => ({
      name,
      doc,
      remark: option === "single" ? "" : option,
      types,
    }));
  const parts = {
    Inputs: ports(operator.inputs),
    Outputs: ports(operator.outputs),
    Attributes: operator.attributes.map(({ name, doc, kind, required }) => ({
      ...{ name, doc, types: "" },
      remark: required ? `${kind}, required` : kind,
    })),
  };
  return (
    <>
      <Prose text={operator.doc} />
      {Object.entries(parts).map(([title, entries]) => (
        <dl key={title} className="terms" hidden={!entries.length}>
          <h3>{title}</h3>
          {[...entries.entries()].map(([place, { name, remark, doc, types }]) => (
            <div key={place}>
              <dt>
                <code>{name}</code> <small>{remark}</small>
              </dt>
              <dd>
                {doc} <small>{types}</small>
              </dd>
            </div>
          ))}
        </dl>
      ))}
    </>
  );
}
