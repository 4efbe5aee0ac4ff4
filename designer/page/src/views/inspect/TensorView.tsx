import { ChevronLeft, ChevronRight, Download, Zap } from "lucide-react";
import { useState } from "react";
import { download } from "../../data/server";
import { kindOf } from "../../panels/ValueDetails";
import { job, useLoaded } from "../../state/jobs";
import { useStore } from "../../state/store";
import {
  Button,
  Facts,
  Field,
  Heading,
  IconButton,
  Note,
  Section,
  Select,
} from "../../ui/controls";
import { figure, numberOf, percent } from "../../ui/format";
import { optionalNumber } from "../../ui/parse";
import { inject } from "./injection";
import { type Figures, Histogram, Picture, type Tile } from "./pictures";

interface View extends Figures {
  name: string;
  type: string;
  nans: number;
  infinities: number;
  samples: number;
  channels: number;
  tiles: Tile[];
  histogram: number[];
  values: string;
}

type Scale = "channel" | "tensor" | [number, number];
const PAGE = 64;

function factsOf({ mean, std, min, max, sparsity }: Figures): [string, string][] {
  return [
    ["minimum", figure(min)],
    ["mean", figure(mean)],
    ["maximum", figure(max)],
    ["deviation", figure(std)],
    ["zeros", percent(sparsity)],
  ];
}

function Channels({
  view,
  page,
  setPage,
}: {
  view: View;
  page: number;
  setPage(page: number): void;
}) {
  const [index, setIndex] = useState<number>();
  const { tiles, channels } = view;
  const enlarged = tiles.length > 1 ? tiles.find((tile) => tile.index === index) : undefined;
  const columns = Math.min(
    Math.ceil(Math.sqrt(tiles.length)),
    tiles[0].width > 20 && tiles.length > 24 ? 6 : 8,
  );
  return (
    <>
      {enlarged && (
        <figure className="enlarged" aria-label={`Channel ${enlarged.index}`}>
          <Picture tile={enlarged} />
          <Facts rows={[["channel", `${enlarged.index}`], ...factsOf(enlarged)]} />
        </figure>
      )}
      <div
        className="channels"
        style={{ gridTemplateColumns: `repeat(${tiles.length === 3 ? 3 : columns}, 1fr)` }}
      >
        {tiles.map((tile) => (
          <button
            key={tile.index}
            type="button"
            title={`Channel ${tile.index}: ${figure(tile.min)} to ${figure(tile.max)}`}
            aria-pressed={tile === enlarged}
            onClick={() => setIndex(tile === enlarged ? undefined : tile.index)}
          >
            <Picture tile={tile} />
          </button>
        ))}
      </div>
      {channels > PAGE && (
        <div className="pager">
          <IconButton
            icon={ChevronLeft}
            label="Earlier channels"
            disabled={!page}
            onClick={() => setPage(page - 1)}
          />
          {tiles[0].index} to {tiles.at(-1)?.index} of {figure(channels)}
          <IconButton
            icon={ChevronRight}
            label="Later channels"
            disabled={(page + 1) * PAGE >= channels}
            onClick={() => setPage(page + 1)}
          />
        </div>
      )}
      {tiles[0].thinned && (
        <small>Only some of its rows and columns are drawn. The figures are of all.</small>
      )}
    </>
  );
}

/** One tensor or weight of the graph on show. */
export function TensorView({ name, sample }: { name: string; sample: number }) {
  const graph = useStore((state) => state.graph);
  const trail = useStore((state) => state.trail);
  const revision = useStore((state) => state.status.revision);
  const settings = useStore((state) => state.settings);
  const [scale, setScale] = useState<Scale>("channel");
  const [paged, setPaged] = useState({ name, page: 0 });
  const page = paged.name === name ? paged.page : 0;
  const value = { name, scope: graph.outline.scope, path: trail.flatMap(({ via }) => via ?? []) };
  const {
    value: view,
    error,
    isLoading,
  } = useLoaded(
    () => job<View>("Inspect", "tensor", { value, sample, page, scale }),
    [name, value.scope, sample, page, scale, revision, settings],
  );
  const save = async () =>
    download(await job("Save the tensor", "save_tensor", { value }), `${name}.npy`);
  const bound = (side: number) => (text: string) =>
    setScale(Object.assign([...scale], { [side]: optionalNumber(text, "A bound") ?? 0 }) as Scale);
  const scales: [string, string][] = [
    ["channel", "Scale each channel"],
    ["tensor", "One scale for all"],
    ["own", "My own range"],
  ];
  const range = (): Scale => [numberOf(view?.min ?? 0) || 0, numberOf(view?.max ?? 1) || 1];
  return (
    <div aria-busy={isLoading}>
      <Heading kind={`${kindOf(graph, name)} · ${view?.type ?? graph.types.get(name)}`}>
        {name}
      </Heading>
      {error && <Note tone="error">{error}</Note>}
      {view && (
        <>
          {view.nans + view.infinities > 0 && (
            <Note tone="error">
              It holds {figure(view.nans)} NaN and {figure(view.infinities)} infinite values, which
              are drawn in red.
            </Note>
          )}
          <div className="section">
            <Facts kind="tiles" rows={factsOf(view)} />
            {view.histogram.length > 0 && (
              <Histogram counts={view.histogram} min={view.min} max={view.max} />
            )}
            <div className="actions">
              <Button icon={Download} onClick={save}>
                Save as .npy
              </Button>
              <Button icon={Zap} onClick={() => inject(value)}>
                Inject a signal
              </Button>
            </div>
          </div>
          {view.tiles.length > 0 && (
            <Section
              title={view.channels > 1 ? "Channels" : "Values"}
              action={
                <Select
                  label="Scale"
                  value={Array.isArray(scale) ? "own" : scale}
                  options={scales}
                  choose={(kind) => setScale(kind === "own" ? range() : (kind as Scale))}
                />
              }
            >
              {Array.isArray(scale) &&
                ["Darkest", "Brightest"].map((label, side) => (
                  <Field key={label} label={label} value={`${scale[side]}`} commit={bound(side)} />
                ))}
              <Channels
                key={view.name}
                view={view}
                page={page}
                setPage={(next) => setPaged({ name, page: next })}
              />
            </Section>
          )}
          <Section title="First values">
            <code className="values">{view.values}</code>
          </Section>
        </>
      )}
    </div>
  );
}
