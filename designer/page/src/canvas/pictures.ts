/** The whole drawing as a file. */

import type { Area, Scene } from "../graph/scene";
import type { Colours } from "./colours";
import { Drawing } from "./draw";
import type { Look } from "./look";
import { CanvasPen, type Pen, SvgPen } from "./pens";

const MARGIN = 32;
// What browsers allow.
const LONGEST_SIDE = 32_000;
const MOST_PIXELS = 2 ** 26;

function drawAll(pen: Pen, scene: Scene, colours: Colours, look: Look) {
  pen.box(areaOf(scene), 0, colours.paper);
  new Drawing(pen, scene, colours, look, 1).draw(areaOf(scene));
}

function areaOf({ width, height }: Scene): Area {
  return {
    x: -MARGIN,
    y: -MARGIN,
    width: Math.ceil(width) + 2 * MARGIN,
    height: Math.ceil(height) + 2 * MARGIN,
  };
}

export function asSvg(scene: Scene, colours: Colours, look: Look): Blob {
  const pen = new SvgPen();
  drawAll(pen, scene, colours, look);
  return new Blob([pen.document(areaOf(scene))], { type: "image/svg+xml" });
}

export async function asPng(scene: Scene, colours: Colours, look: Look): Promise<Blob> {
  const { width, height } = areaOf(scene);
  const scale = Math.min(
    2,
    LONGEST_SIDE / Math.max(width, height),
    Math.sqrt(MOST_PIXELS / (width * height)),
  );
  const refusal = new Error(
    "This drawing is too large for a PNG. Collapse some blocks, or save it as SVG.",
  );
  if (scale < 0.6) throw refusal;
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [width * scale, height * scale];
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.scale(scale, scale);
  drawAll(new CanvasPen(context, -MARGIN, -MARGIN), scene, colours, look);
  const picture = await new Promise<Blob | null>((resolve) => canvas.toBlob(resolve));
  if (!picture) throw refusal;
  return picture;
}
