/** Whether the loader or the model is the bottleneck, and where the loader's time goes. */

import { RefreshCw } from "lucide-react";
import type { Pace, Pipeline } from "../../data/pipelines";
import type { Loaded } from "../../state/jobs";
import { showNodes, useStore } from "../../state/store";
import { Bar, Facts, Field, Heading, IconButton, Link, Note, Section } from "../../ui/controls";
import { duration, figure, percent } from "../../ui/format";
import { optionalNumber } from "../../ui/parse";

interface Props {
  pipeline?: Pipeline;
  pace: Loaded<Pace>;
  step: number | null;
  measure(step: number | null): void;
}

const MOST_PASSES = 8;
const rate = (samples: number) => `${figure(Number(samples.toPrecision(3)))} a second`;

function Verdict({ verdict }: { verdict: NonNullable<Pace["verdict"]> }) {
  const { bottleneck, loader, model, model_waits } = verdict;
  const most = Math.max(loader, model);
  const [title, text] = {
    loader: [
      "The loader is the bottleneck",
      `The model would wait ${percent(model_waits)} of its time.`,
    ],
    model: [
      "The model is the bottleneck",
      `The loader is ${figure(Number((loader / model).toPrecision(2)))} times as fast.`,
    ],
    both: ["The loader and the model are level", "A faster model would wait for data."],
  }[bottleneck];
  const bar = (speed: number) => (
    <Bar share={speed / most} tone={speed < most ? "hot" : "good"}>
      {rate(speed)}
    </Bar>
  );
  return (
    <>
      <Note tone={bottleneck === "model" ? "good" : "warning"}>
        <strong>{title}.</strong> {text}
      </Note>
      <Facts
        rows={[
          ["Loader", bar(loader)],
          ["Model", bar(model)],
        ]}
      />
      <small>
        Samples, each side timed alone. The model: {verdict.engine}, batches of {verdict.batch}.
      </small>
    </>
  );
}

export function Speed({ pipeline, pace: { value: pace, error, isLoading }, step, measure }: Props) {
  const name = useStore((state) => state.setup.pipeline);
  const stages = Object.entries(pace?.stages ?? {});
  const total = stages.reduce((sum, [, ms]) => sum + ms, 0);
  const passes: (Pace["passes"][number] | Pipeline["outline"]["passes"][number])[] =
    pace?.passes.toSorted((a, b) => b.ms - a.ms) ?? pipeline?.outline.passes ?? [];
  return (
    <div aria-busy={isLoading}>
      <Heading
        kind="Pipeline"
        action={<IconButton icon={RefreshCw} label="Measure again" onClick={() => measure(step)} />}
      >
        {name?.replace(/.*\//, "")}
      </Heading>
      {error && <Note tone="error">{error}</Note>}
      <Section title="Bottleneck">
        {pace?.unfit && <Note tone="warning">{pace.unfit}</Note>}
        {pace?.verdict && <Verdict verdict={pace.verdict} />}
        {pace && !pace.verdict && (
          <>
            <Facts
              rows={[["Loader", `${rate(pace.samples_per_second)}, on ${pace.threads} threads`]]}
            />
            <small>
              Open the model that it feeds, or give your step's time, to see which of the two waits.
            </small>
          </>
        )}
        <Field
          label="My step takes"
          value={`${step ?? ""}`}
          placeholder="ms a batch"
          hint="A training step on your accelerator, in place of the open model."
          commit={(text) => measure(optionalNumber(text, "A step's time"))}
        />
      </Section>
      <Section
        title={passes.length > MOST_PASSES ? "The longest passes" : "Passes over each sample"}
      >
        {[...passes.slice(0, MOST_PASSES).entries()].map(([place, pass]) => (
          <div key={place} className="pass">
            <Link onClick={() => showNodes(pass.nodes)}>
              <b>{pass.primitives}</b> <code>{"ms" in pass && duration(pass.ms)}</code>
            </Link>
            <small>
              {pass.nodes.map((id) => pipeline?.outline.nodes[id]?.op).join(", ")}
              {pass.rules.length > 0 && `. Fused by ${pass.rules.join(", ")}`}
            </small>
          </div>
        ))}
      </Section>
      {pace && (
        <Section title="CPU time a sample" action={<code>{duration(total)}</code>}>
          <Facts
            rows={stages.map(([stage, ms]) => [
              stage,
              <Bar key={stage} share={ms / total} tone="hot">
                {duration(ms)}
              </Bar>,
            ])}
          />
          {pace.verdict?.bottleneck !== "model" && (
            <small>Within the loader: {pace.advice.join(" ")}</small>
          )}
        </Section>
      )}
    </div>
  );
}
