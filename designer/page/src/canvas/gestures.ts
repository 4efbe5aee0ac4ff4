/** Turns the pointer, the wheel and keys into moves of the camera and into the user's wishes. */

import type { Card } from "../graph/cards";
import { type Area, type Hit, overlap } from "../graph/scene";
import type { Viewport } from "./viewport";

export const OPERATOR_TYPE = "application/x-headrace-operator";

export interface Wishes {
  pick(hit: Hit, isAdded: boolean): void;
  pickAll(cards: Card[], isAdded: boolean): void;
  toggle(card: Card): void;
  /** Both are left out where the graph cannot be edited. */
  connect?(value: string, card: Card): void;
  add?(op: string, hit: Hit): void;
}

const STILL = 4; // pixels within which a press is a click
const EDGE = 24; // where a drag scrolls

/** Returns what removes the listeners. */
export function listen(viewport: Viewport, map: HTMLCanvasElement, wishes: () => Wishes) {
  const { canvas, camera } = viewport;
  const ending = new AbortController();
  const options = { signal: ending.signal };
  const sketch = (parts: Viewport["sketch"]) => {
    viewport.sketch = parts;
    viewport.redraw();
  };

  function follow(down: PointerEvent, move: (event: PointerEvent) => void, up: typeof move) {
    const target = down.target as HTMLElement;
    const drag = new AbortController();
    target.setPointerCapture(down.pointerId);
    target.addEventListener("pointermove", move, drag);
    target.addEventListener("pointerup", up, drag);
    target.addEventListener("lostpointercapture", () => [drag.abort(), sketch({})], drag);
  }

  function scrollNearEdge(event: PointerEvent) {
    const { top, bottom } = canvas.getBoundingClientRect();
    camera.pan(
      0,
      Math.min(event.clientY - top - EDGE, 0) + Math.max(event.clientY - bottom + EDGE, 0),
    );
  }

  function press(down: PointerEvent) {
    if (down.button > 1) return;
    const [start, hit] = [viewport.pointOf(down), viewport.hit(down)];
    const isAdded = down.shiftKey || down.ctrlKey || down.metaKey;
    const source = hit.card && hit.card.kind !== "input" ? undefined : hit.value;
    const linked = down.button === 0 && wishes().connect ? source : undefined;
    const targetOf = (event: PointerEvent) => {
      const { card } = viewport.hit(event);
      return card?.node || card?.kind === "output" ? card : undefined;
    };
    let [last, hasMoved] = [down, false];
    follow(
      down,
      (event) => {
        hasMoved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > STILL;
        if (!hasMoved) return;
        if (isAdded || linked !== undefined) scrollNearEdge(event);
        else camera.pan(last.clientX - event.clientX, last.clientY - event.clientY);
        const here = viewport.pointOf(event);
        if (isAdded) sketch({ area: between(start, here) });
        else
          sketch(
            linked === undefined ? {} : { link: [...start, ...here], target: targetOf(event) },
          );
        last = event;
      },
      (event) => {
        const { area, link } = viewport.sketch;
        const target = targetOf(event);
        if (area) {
          const near = viewport.scene?.cardsIn(area) ?? [];
          const cards = near.filter((card) => card.kind !== "frame" && overlap(card, area));
          wishes().pickAll(cards, event.ctrlKey || event.metaKey);
        } else if (link && target && linked !== undefined) wishes().connect?.(linked, target);
        else if (hasMoved || down.button) return;
        else if (hit.card && hit.toggle) wishes().toggle(hit.card);
        else wishes().pick(hit, isAdded);
      },
    );
  }

  function hover(event: PointerEvent) {
    if (event.buttons) return;
    const { card, value } = viewport.hit(event);
    const canLink = wishes().connect && !card && value !== undefined;
    canvas.style.cursor = canLink ? "crosshair" : card || value !== undefined ? "pointer" : "";
    const type = value === undefined ? "" : (viewport.scene?.graph.types.get(value) ?? "");
    canvas.title = value === undefined ? (card?.node?.name ?? "") : `${value}\n${type}`;
  }

  function wheel(event: WheelEvent) {
    event.preventDefault();
    const [x, y] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    if (event.ctrlKey || event.metaKey) {
      camera.zoom(Math.exp(-Math.min(Math.max(y, -25), 25) / 100), event.offsetX, event.offsetY);
    } else if (event.shiftKey) camera.pan(x || y, 0);
    else camera.pan(x, y);
    viewport.redraw();
  }

  function key(event: KeyboardEvent) {
    const moves: Record<string, () => void> = {
      ArrowUp: () => camera.pan(0, -80),
      ArrowDown: () => camera.pan(0, 80),
      ArrowLeft: () => camera.pan(-80, 0),
      ArrowRight: () => camera.pan(80, 0),
      PageUp: () => camera.pan(0, -0.9 * camera.height),
      PageDown: () => camera.pan(0, 0.9 * camera.height),
      "+": () => camera.zoom(1.25),
      "=": () => camera.zoom(1.25),
      "-": () => camera.zoom(0.8),
      f: () => viewport.fit(),
    };
    if (event.ctrlKey || event.metaKey || !moves[event.key]) return;
    event.preventDefault();
    moves[event.key]();
    viewport.redraw();
  }

  function drag(event: DragEvent) {
    if (!wishes().add || !event.dataTransfer?.types.includes(OPERATOR_TYPE)) return;
    event.preventDefault();
    const hit = viewport.hit(event);
    sketch(event.type === "dragover" ? { target: viewport.areaOf(hit) } : {});
    if (event.type === "drop") wishes().add?.(event.dataTransfer.getData(OPERATOR_TYPE), hit);
  }

  function jump(event: PointerEvent) {
    if (viewport.scene) camera.centre(...viewport.minimap.locate(event, viewport.scene));
    viewport.redraw();
  }

  function open(event: MouseEvent) {
    const { card, toggle } = viewport.hit(event);
    if (card?.toggle && !toggle) wishes().toggle(card);
  }

  canvas.addEventListener("pointerdown", press, options);
  canvas.addEventListener("pointermove", hover, options);
  canvas.addEventListener("dblclick", open, options);
  canvas.addEventListener("wheel", wheel, { ...options, passive: false });
  canvas.addEventListener("keydown", key, options);
  for (const type of ["dragover", "dragleave", "drop"] as const)
    canvas.addEventListener(type, drag, options);
  map.addEventListener("pointerdown", (event) => [jump(event), follow(event, jump, jump)], options);
  return () => ending.abort();
}

function between([x0, y0]: number[], [x1, y1]: number[]): Area {
  return {
    x: Math.min(x0, x1),
    y: Math.min(y0, y1),
    width: Math.abs(x1 - x0),
    height: Math.abs(y1 - y0),
  };
}
