import { ImageDown, Maximize, Route, Rows3, ZoomIn, ZoomOut } from "lucide-react";
import { type ReactNode, useLayoutEffect, useReducer, useRef, useState } from "react";
import { offer } from "../data/server";
import type { Card } from "../graph/cards";
import type { Blocks } from "../graph/plan";
import { type Selection, useStore } from "../state/store";
import { IconButton, Select } from "../ui/controls";
import { Menu } from "../ui/Menu";
import { COLOURS } from "./colours";
import { Director, foldingOf, type Subject } from "./director";
import { listen, type Wishes } from "./gestures";
import { asPng, asSvg } from "./pictures";
import { Viewport } from "./viewport";

interface Props extends Omit<Subject, "isTracing"> {
  name: string;
  select(selection: Selection): void;
  enter(id: number): void;
  connect?: Wishes["connect"];
  add?: Wishes["add"];
  children?: ReactNode;
}

const BLOCKS: [Blocks, string][] = [
  ["auto", "Automatic blocks"],
  ["collapsed", "Collapse blocks"],
  ["expanded", "Expand blocks"],
  ["none", "No blocks"],
];

export function Canvas(props: Props) {
  const theme = useStore((state) => state.theme);
  const canvas = useRef<HTMLCanvasElement>(null);
  const map = useRef<HTMLCanvasElement>(null);
  const [director, setDirector] = useState<Director>();
  const [isTracing, setTracing] = useState(false);
  const [, render] = useReducer((count: number) => count + 1, 0);
  const viewport = director?.viewport;
  const folding = foldingOf(props);

  function pickAll(cards: Card[], isAdded: boolean) {
    const ids = cards.flatMap((card) => viewport?.scene?.idsOf(card) ?? []);
    const nodes = new Set(isAdded ? props.selection.nodes : []);
    const wereAll = ids.every((id) => nodes.has(id));
    for (const id of ids) wereAll ? nodes.delete(id) : nodes.add(id);
    props.select({ nodes, value: null });
  }
  const wishes = useRef<Wishes>(null);
  wishes.current = {
    connect: props.connect,
    add: props.add,
    pickAll,
    pick({ card, value }, isAdded) {
      if (value !== undefined && !isAdded) props.select({ nodes: new Set(), value });
      else pickAll(card ? [card] : [], isAdded);
    },
    toggle(card) {
      if (card.toggle === "enter" && card.node) return props.enter(card.node.id);
      folding.open.set(card.key, card.toggle === "open");
      director?.refold(card.key);
    },
  };

  useLayoutEffect(() => {
    if (!canvas.current || !map.current) return;
    const made = new Director(new Viewport(canvas.current, map.current));
    const stop = listen(made.viewport, map.current, () => wishes.current as Wishes);
    // For programs that drive the page, since a canvas has no elements to find.
    Object.assign(canvas.current, { viewport: made.viewport });
    setDirector(made);
    return () => {
      stop();
      made.close();
    };
  }, []);

  useLayoutEffect(() => director?.show({ ...props, isTracing }, COLOURS[theme]));

  const zoom = (factor: number) => () => [viewport?.camera.zoom(factor), viewport?.redraw()];
  const save = (suffix: string, draw: typeof asPng | typeof asSvg) => async () => {
    if (!viewport?.scene || !viewport.look) return;
    const picture = await draw(viewport.scene, viewport.colours, viewport.look);
    offer(picture, props.name.replace(/\.onnx$/, "") + suffix);
  };

  return (
    <div className="canvas">
      <canvas
        ref={canvas}
        className="drawing"
        tabIndex={0}
        aria-label={`The graph of ${props.name}. The node list has the same as text.`}
      />
      <canvas ref={map} className="minimap" />
      {props.children}
      <div className="floating tools" role="toolbar" aria-label="View">
        <Select
          label="Blocks"
          options={BLOCKS}
          value={folding.blocks}
          choose={(blocks) => {
            folding.blocks = blocks as Blocks;
            folding.open.clear();
            director?.refold(null);
            render();
          }}
        />
        <IconButton
          icon={Rows3}
          label="Show parameters"
          pressed={folding.parameters}
          onClick={() => {
            folding.parameters = !folding.parameters;
            for (const key of folding.open.keys())
              if (key.startsWith("node:")) folding.open.delete(key);
            director?.refold();
            render();
          }}
        />
        <IconButton
          icon={Route}
          label="Trace the selection"
          pressed={isTracing}
          onClick={() => setTracing(!isTracing)}
        />
        <IconButton icon={ZoomOut} label="Zoom out" onClick={zoom(0.8)} />
        <IconButton icon={ZoomIn} label="Zoom in" onClick={zoom(1.25)} />
        <IconButton icon={Maximize} label="Fit the graph" onClick={() => viewport?.fit()} />
        <Menu
          icon={ImageDown}
          label="Save a picture"
          items={[
            { text: "Save as SVG", run: save(".svg", asSvg) },
            { text: "Save as PNG", run: save(".png", asPng) },
          ]}
        />
      </div>
    </div>
  );
}
