/** Decides when a graph is laid out anew, and where the camera goes then. */

import type { Graph } from "../graph/graph";
import { type Folding, plan, problemOf } from "../graph/plan";
import { Scene } from "../graph/scene";
import { layOutAside } from "../layout/client";
import { attempt, type Selection, type Sight } from "../state/store";
import type { Colours } from "./colours";
import { lookOf, type Marks, marksOn } from "./look";
import type { Viewport } from "./viewport";

export interface Subject {
  graph: Graph;
  /** The same for all states of one graph. Each has its own folding and camera. */
  identity: string;
  /** Differs for each state. */
  revision: string;
  marks: Marks;
  selection: Selection;
  /** Each new one is brought into sight. */
  sight: Sight | null;
  isTracing: boolean;
  /** Whether its parameters are open at first. */
  parameters?: boolean;
}

const foldings = new Map<string, Folding>();
const cameras = new Map<string, { x: number; y: number; scale: number }>();
const seenSights = new WeakSet<Sight>();
const LEGIBLE = 0.7;

export function foldingOf({
  identity,
  parameters,
}: Pick<Subject, "identity" | "parameters">): Folding {
  const folding = foldings.get(identity) ?? {
    blocks: "auto",
    parameters: !!parameters,
    open: new Map(),
  };
  foldings.set(identity, folding);
  return folding;
}

export class Director {
  private subject?: Subject;
  /** That of the scene on show. */
  private identity = "";
  private layouts = 0;
  private isLayingOut = false;

  constructor(readonly viewport: Viewport) {}

  close() {
    this.remember();
    this.layouts++;
    this.viewport.close();
  }

  private remember() {
    const { x, y, scale } = this.viewport.camera;
    if (this.viewport.scene?.cards.length) cameras.set(this.identity, { x, y, scale });
  }

  show(subject: Subject, colours: Colours) {
    const [before, { viewport }] = [this.subject, this];
    this.subject = subject;
    viewport.colours = colours;
    const wanted = this.wantedNode();
    const isHidden = wanted !== undefined && !!viewport.scene?.cardOf(wanted)?.block;
    if (subject.graph !== before?.graph || (isHidden && subject.sight !== before.sight))
      this.refold();
    else if (!this.isLayingOut) this.dress(subject.marks !== before.marks);
  }

  private get sight(): Sight | null {
    const sight = this.subject?.sight;
    return sight && !seenSights.has(sight) ? sight : null;
  }

  private wantedNode(): number | undefined {
    const { sight, subject } = this;
    if (sight?.value === undefined) return sight?.node;
    return (subject?.graph.producer(sight.value) ?? subject?.graph.consumers(sight.value)[0])?.id;
  }

  /** The card with the key `steady` stays where it is. With null, the view starts afresh. */
  refold(steady?: string | null) {
    const { subject, viewport } = this;
    if (!subject) return;
    const number = ++this.layouts;
    const planned = plan(subject.graph, foldingOf(subject), this.wantedNode());
    this.isLayingOut = true;
    viewport.canvas.ariaBusy = "true";
    attempt(async () => {
      const solution = await layOutAside(problemOf(planned));
      if (number !== this.layouts) return;
      const scene = new Scene(subject.graph, planned, solution);
      const isSame = this.identity === subject.identity && !!viewport.scene?.cards.length;
      const [selected] = subject.selection.nodes;
      this.remember();
      viewport.replace(scene, steady ?? `node:${selected}`);
      const camera = cameras.get(subject.identity);
      if (steady === null || (!isSame && !camera)) viewport.fit(LEGIBLE);
      else if (!isSame) Object.assign(viewport.camera, camera);
      [this.identity, this.isLayingOut] = [subject.identity, false];
      viewport.shows = `${subject.revision} ${number}`;
      viewport.canvas.ariaBusy = "false";
      this.dress(true);
    });
  }

  private dress(hasNewMarks: boolean) {
    const { subject, viewport, sight } = this;
    const { scene } = viewport;
    if (!subject || !scene) return;
    if (hasNewMarks || !viewport.marks) viewport.marks = marksOn(scene, subject.marks);
    viewport.look = lookOf(scene, viewport.marks, subject.selection, subject.isTracing);
    if (sight) {
      const card = sight.node === undefined ? undefined : scene.cardOf(sight.node);
      const area = viewport.areaOf({ card, value: sight.value });
      viewport.resize(); // a panel may have come with it
      if (area) viewport.camera.reveal(area);
      seenSights.add(sight);
    }
    viewport.redraw();
  }
}
