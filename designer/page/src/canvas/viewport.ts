/** Keeps a canvas showing a scene. It draws at most once a frame, and only what is in sight. */

import type { Card } from "../graph/cards";
import { type Area, type Hit, headOf, labelArea, type Scene } from "../graph/scene";
import { Camera } from "./camera";
import { COLOURS } from "./colours";
import { Drawing } from "./draw";
import type { CardMarks, Look } from "./look";
import { Minimap } from "./minimap";
import { CanvasPen } from "./pens";

export class Viewport {
  readonly camera = new Camera();
  readonly minimap: Minimap;
  scene?: Scene;
  look?: Look;
  marks?: CardMarks;
  colours = COLOURS.light;
  /** What a gesture adds: a frame around a selection, a new link, or the place of a drop. */
  sketch: { area?: Area; link?: number[]; target?: Area } = {};
  /** Goes into the canvas's `data-shows` once it is drawn. */
  shows = "";
  private isDue = false;
  private readonly observer: ResizeObserver;

  constructor(
    readonly canvas: HTMLCanvasElement,
    map: HTMLCanvasElement,
  ) {
    this.minimap = new Minimap(map);
    this.observer = new ResizeObserver(() => this.resize());
    this.observer.observe(canvas);
    this.resize();
  }

  close() {
    this.observer.disconnect();
  }

  resize() {
    const { canvas, camera } = this;
    if (camera.width === canvas.clientWidth && camera.height === canvas.clientHeight) return;
    camera.pan((camera.width - canvas.clientWidth) / 2, 0);
    [camera.width, camera.height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = Math.round(camera.width * devicePixelRatio);
    canvas.height = Math.round(camera.height * devicePixelRatio);
    this.draw();
  }

  redraw() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.draw();
    });
  }

  private draw() {
    const { canvas, camera, scene, look, marks, colours, sketch } = this;
    if (!scene || !look || !marks) return;
    camera.confine(scene.width, scene.height);
    const context = canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
    const scale = camera.scale * devicePixelRatio;
    context.resetTransform();
    context.fillStyle = colours.paper;
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.scale(scale, scale);
    // A canvas computes in 32 bits, which are too few a million pixels down.
    const pen = new CanvasPen(context, camera.x, camera.y);
    new Drawing(pen, scene, colours, look, camera.scale).draw(camera.area);
    if (sketch.area)
      pen.box(sketch.area, 2, `${colours.accent}1c`, colours.accent, 1 / camera.scale);
    if (sketch.target) pen.box(sketch.target, 7, `${colours.accent}30`, colours.accent, 2);
    if (sketch.link) pen.lines([sketch.link], colours.accent, 2, true);
    this.minimap.draw(scene, camera, colours, marks);
    canvas.dataset.shows = this.shows;
  }

  /** The card nearest to `wanted`, or to the middle, stays where it is on the screen. */
  replace(scene: Scene, wanted: string) {
    const { camera, scene: before } = this;
    this.scene = scene;
    const { x, y, width, height } = camera.area;
    const away = (card: Card) =>
      wanted === card.key ? -1 : Math.hypot(card.x - x - width / 2, card.y - y - height / 2);
    const seen = before?.cardsIn(camera.area).filter((card) => card.y > y - 30) ?? [];
    for (const card of seen.sort((a, b) => away(a) - away(b)).slice(0, 8)) {
      const twin = card.node
        ? scene.cardOf(card.node.id)
        : scene.cards.find((other) => other.key === card.key);
      if (!twin) continue;
      camera.x += twin.x + twin.width / 2 - card.x - card.width / 2;
      camera.y += twin.y - card.y;
      return;
    }
  }

  fit(least?: number) {
    const { scene, camera } = this;
    const top = scene?.cardsIn({ x: 0, y: 0, width: 0, height: 1 }).find((card) => card.y === 0);
    if (scene) camera.fit(scene.width, scene.height, least, top && top.x + top.width / 2);
    this.redraw();
  }

  pointOf(event: { clientX: number; clientY: number }): [number, number] {
    const { left, top } = this.canvas.getBoundingClientRect();
    return this.camera.toDrawing(event.clientX - left, event.clientY - top);
  }

  hit(event: { clientX: number; clientY: number }): Hit {
    return this.scene?.at(...this.pointOf(event), 5 / this.camera.scale) ?? {};
  }

  areaOf({ card, value }: Hit): Area | undefined {
    if (card || value === undefined) return card && headOf(card);
    const source = this.scene?.cardOfValue(value);
    const index = source?.outlets.findIndex((outlet) => outlet.value === value) ?? -1;
    return source && index >= 0 ? labelArea(source, index) : source;
  }
}
