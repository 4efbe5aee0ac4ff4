import { RotateCcw } from "lucide-react";
import type { Argument, Pace, Pipeline } from "../../data/pipelines";
import { configure, useStore } from "../../state/store";
import { Field, Heading, IconButton, Note, Section } from "../../ui/controls";
import { duration } from "../../ui/format";
import { Prose } from "../../ui/Prose";

/** One operator of a pipeline. A change is a trial, and leaves the program as it is. */
export function Arguments({ pipeline, id, pace }: { pipeline: Pipeline; id: number; pace?: Pace }) {
  const changes = useStore((state) => state.settings.changes);
  const node = pipeline.outline.nodes[id];
  const { key, doc, arguments: all } = pipeline.outline.operators[id];
  const own = changes[key] ?? {};
  function change(name: string, text?: string) {
    const { [name]: _, ...rest } = own;
    configure({
      changes: { ...changes, [key]: text === undefined ? rest : { ...rest, [name]: text } },
    });
  }
  const field = ({ name, text, from, editable, type, ...rest }: Argument) => (
    <Field
      key={name}
      label={name}
      value={own[name] ?? text}
      hint={editable ? type : "Only the program can change this."}
      placeholder={from ? `from ${from}` : rest.default}
      commit={editable ? (typed) => change(name, typed) : undefined}
      after={
        name in own && (
          <IconButton icon={RotateCcw} label={`Put ${name} back`} onClick={() => change(name)} />
        )
      }
    />
  );
  const isGiven = ({ name, written, from }: Argument) => written || from || name in own;
  const changed = Object.entries(own).map(([name, text]) => `${name}=${text.trim() || "None"}`);
  const ms = pace?.operators[id];
  return (
    <>
      <Heading kind={`${node.name}${ms === undefined ? "" : ` · ${duration(ms)} a sample`}`}>
        {node.op}
      </Heading>
      {changed.length > 0 && (
        <Note tone="warning">
          To keep this, write in {node.name}: <code>{changed.join(", ")}</code>
        </Note>
      )}
      {all.some(isGiven) && <Section title="Arguments">{all.filter(isGiven).map(field)}</Section>}
      {!all.every(isGiven) && (
        <Section title="At their defaults">
          {all.filter((argument) => !isGiven(argument)).map(field)}
        </Section>
      )}
      <Section title="Documentation">
        <Prose text={doc} />
      </Section>
    </>
  );
}
