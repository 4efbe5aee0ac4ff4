/** The whole drawing, small. A model is far taller than wide, so the two scales differ. */

import type { Scene } from "../graph/scene";
import type { Camera } from "./camera";
import type { Colours } from "./colours";
import { colourOf } from "./draw";
import type { CardMarks } from "./look";

export class Minimap {
  private picture?: { key: unknown[]; canvas: OffscreenCanvas };

  constructor(private readonly canvas: HTMLCanvasElement) {}

  /** The point of the drawing under the pointer. */
  locate(event: PointerEvent, scene: Scene): [number, number] {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    return [
      ((event.clientX - left) / width) * scene.width,
      ((event.clientY - top) / height) * scene.height,
    ];
  }

  draw(scene: Scene, camera: Camera, colours: Colours, marks: CardMarks) {
    const { canvas } = this;
    const { area } = camera;
    canvas.hidden = area.height > scene.height && area.width > scene.width;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) =>
      Math.round(size * devicePixelRatio),
    );
    if (!width || !height) return;
    const key = [scene, colours, marks, width, height];
    if (!this.picture?.key.every((part, i) => part === key[i])) {
      [canvas.width, canvas.height] = [width, height];
      this.picture = { key, canvas: overview(scene, colours, marks, width, height) };
    }
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    const [across, down] = [width / scene.width, height / scene.height];
    const x = Math.max(area.x * across, 1);
    const right = Math.min((area.x + area.width) * across, width - 1);
    const seen = [x, area.y * down, right - x, Math.max(area.height * down, 3)] as const;
    context.clearRect(0, 0, width, height);
    context.drawImage(this.picture.canvas, 0, 0);
    context.strokeStyle = colours.accent;
    context.fillStyle = `${colours.accent}22`;
    context.lineWidth = devicePixelRatio;
    context.fillRect(...seen);
    context.strokeRect(...seen);
  }
}

function overview(scene: Scene, colours: Colours, marks: CardMarks, width: number, height: number) {
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
  const [across, down] = [width / scene.width, height / scene.height];
  const paint = (card: Scene["cards"][number], colour: string, least: number) => {
    const size = Math.min(card.width * across, width * 0.6);
    context.fillStyle = colour;
    const x = (card.x + card.width / 2) * across - size / 2;
    context.fillRect(x, card.y * down, Math.max(size, 1), Math.max(card.height * down, least));
  };
  // More cards than pixels would add nothing.
  const step = Math.ceil(scene.cards.length / (4 * height));
  for (let i = 0; i < scene.cards.length; i += step) {
    const card = scene.cards[i];
    if (card.kind !== "frame") paint(card, colourOf(card, colours, marks).edge, 1);
  }
  for (const [card, { tone }] of [...marks.badges].slice(0, 4 * height)) {
    const isHot = tone === "plain";
    paint(card, isHot ? colourOf(card, colours, marks).fill : colours.tones[tone], isHot ? 2 : 3);
  }
  return canvas;
}
