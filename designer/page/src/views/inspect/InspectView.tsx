import { ImagePlus, MousePointerClick, ScanEye, X } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import type { Badge, Marks } from "../../canvas/look";
import type { Figure, Guess } from "../../data/types";
import type { Graph } from "../../graph/graph";
import { ModelCanvas } from "../../panels/ModelCanvas";
import { Workbench } from "../../panels/Workbench";
import { job, useLoaded } from "../../state/jobs";
import { showValue, useStore } from "../../state/store";
import { Bar, Empty, Facts, IconButton, Link, Note, Section } from "../../ui/controls";
import { counted, figure, numberOf, percent } from "../../ui/format";
import { InputBar } from "./InputBar";
import { type Injection, useInjection } from "./injection";
import { TensorView } from "./TensorView";

interface Inspection {
  classes: Guess[][];
  notFinite: string[];
  failure: string;
  pictures: string[];
}

interface Saliency {
  title: string;
  picture?: string;
  curve?: Figure[];
}

const titleOf = ({ label, index }: Guess) => label ?? `class ${index}`;

function marksOf(
  graph: Graph,
  inspection: Inspection | undefined,
  injection: Injection | null,
): Marks {
  const values: Marks["values"] = new Map();
  const badges = new Map<number, Badge>();
  for (const { name, relative } of injection?.tensors ?? []) {
    values.set(name, "changed");
    const id = graph.producer(name)?.id;
    if (id !== undefined)
      badges.set(id, {
        text: `Δ ${figure(Number(numberOf(relative).toPrecision(2)))}`,
        tone: "changed",
      });
  }
  for (const name of inspection?.notFinite ?? []) values.set(name, "error");
  const first = graph.producer(inspection?.notFinite[0] ?? "");
  if (first) badges.set(first.id, { text: "first not finite", tone: "error" });
  return { values, badges };
}

function Classes({ guesses, explain }: { guesses: Guess[]; explain?(guess: Guess): unknown }) {
  return guesses.map((guess) => (
    <div key={guess.index} className="guess">
      <span title={titleOf(guess)}>{titleOf(guess)}</span>
      <Bar share={numberOf(guess.probability)}>{percent(numberOf(guess.probability))}</Bar>
      {explain && (
        <IconButton
          icon={ScanEye}
          label={`Saliency for ${titleOf(guess)}`}
          onClick={() => explain(guess)}
        />
      )}
    </div>
  ));
}

function Curve({ values }: { values: Figure[] }) {
  const most = Math.max(...values.map((value) => Math.abs(numberOf(value)) || 0), 1e-30);
  return (
    <div className="histogram">
      <div role="img" aria-label="How far the score falls along the input">
        {[...values.entries()].map(([place, value]) => (
          <i
            key={place}
            title={`${place}: ${figure(value)}`}
            style={{ height: `${(Math.max(numberOf(value), 0) / most) * 100}%` }}
          />
        ))}
      </div>
    </div>
  );
}

function Results({
  inspection,
  sample,
  setSample,
}: {
  inspection: Inspection;
  sample: number;
  setSample(sample: number): void;
}) {
  const { classes, pictures, notFinite, failure } = inspection;
  const { injection } = useInjection();
  const [saliency, setSaliency] = useState<Saliency & { of: unknown[] }>();
  async function explain(guess?: Guess) {
    const found = await job<Saliency>("Saliency", "saliency", {
      target: guess?.index ?? null,
      steps: 12,
      sample,
    });
    setSaliency({
      ...found,
      title: guess ? titleOf(guess) : "the largest output",
      of: [inspection, sample],
    });
  }
  const count = Math.min(Math.max(pictures.length, classes.length), 16);
  return (
    <div className="results">
      <Section title="Input">
        {pictures[sample] ? (
          <img src={pictures[sample]} alt="The model's input" />
        ) : (
          <Empty icon={ImagePlus} title="Drop a picture or an array here" />
        )}
      </Section>
      {count > 1 && (
        <div className="samples">
          {Array.from({ length: count }, (_, place) => place).map((place) => (
            <button
              key={place}
              type="button"
              aria-label={`Sample ${place + 1}`}
              aria-pressed={place === sample}
              onClick={() => setSample(place)}
            >
              {pictures[place] ? <img src={pictures[place]} alt="" /> : place + 1}
            </button>
          ))}
        </div>
      )}
      {saliency?.of[0] === inspection && saliency.of[1] === sample && (
        <Section title="Saliency">
          {saliency.picture ? (
            <img
              src={saliency.picture}
              alt={`Saliency for ${saliency.title}`}
              title={saliency.title}
            />
          ) : (
            <Curve values={saliency.curve ?? []} />
          )}
        </Section>
      )}
      <div className="findings">
        {failure && <Note tone="error">{failure}</Note>}
        {notFinite.length > 0 && (
          <Note tone="error">
            NaN or infinity is in {counted(notFinite.length, "tensor")}, first in{" "}
            <Link onClick={() => showValue(notFinite[0])}>{notFinite[0]}</Link>.
          </Note>
        )}
        {injection && (
          <Section
            title="After the injection"
            action={
              <IconButton
                icon={X}
                label="Forget the injection"
                onClick={() => useInjection.setState({ injection: null })}
              />
            }
          >
            <small>
              A signal in {injection.name} moved {counted(injection.tensors.length, "tensor")}.
            </small>
            <Facts
              rows={injection.outputs.map(({ name, max_abs }) => [
                name,
                `moved by up to ${figure(max_abs)}`,
              ])}
            />
            <Classes guesses={injection.classes_after[sample]?.slice(0, 3) ?? []} />
          </Section>
        )}
        {classes[sample] ? (
          <Section title="Top classes">
            <Classes guesses={classes[sample]} explain={explain} />
          </Section>
        ) : (
          !failure && (
            <Note>
              No output looks like class scores.{" "}
              <Link onClick={() => explain()}>Show the saliency of the largest output</Link>
            </Note>
          )
        )}
      </div>
    </div>
  );
}

/** The selected value, or the first output of the selected node. */
function useInspected(): string | undefined {
  const { nodes, value } = useStore((state) => state.selection);
  const graph = useStore((state) => state.graph);
  return value ?? graph.byId.get([...nodes].at(-1) ?? -1)?.outputs[0];
}

export function InspectView() {
  const graph = useStore((state) => state.graph);
  const revision = useStore((state) => state.status.revision);
  const settings = useStore((state) => state.settings);
  const { injection } = useInjection();
  const name = useInspected();
  const [sample, setSample] = useState(0);
  const {
    value: inspection,
    error,
    isLoading,
  } = useLoaded(() => job<Inspection>("Run the model", "inspect"), [revision, settings]);
  useEffect(
    () => () => void [useInjection.setState({ injection: null }), setSample(0)],
    [revision, settings],
  );
  const marks = useMemo(
    () => marksOf(graph, inspection, injection),
    [graph, inspection, injection],
  );
  const content = (
    <>
      <header className="bar-of-dock">
        <InputBar />
      </header>
      <div className="scrolls" aria-busy={isLoading}>
        {error && <Note tone="error">{error}</Note>}
        {inspection && <Results {...{ inspection, sample, setSample }} />}
      </div>
    </>
  );
  const prompt = (
    <Empty icon={MousePointerClick} title="Click any link">
      You will see its channels, its histogram and its statistics.
    </Empty>
  );
  return (
    <Workbench
      isWide
      dock={{ label: "Run", size: 270, content }}
      details={name === undefined ? prompt : <TensorView name={name} sample={sample} />}
    >
      <ModelCanvas marks={marks} />
    </Workbench>
  );
}
