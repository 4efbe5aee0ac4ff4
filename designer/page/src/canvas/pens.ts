/** The few shapes that a drawing takes, on a canvas and as SVG. */

import type { Area } from "../graph/scene";
import { cssFont, FONTS, type Font } from "../graph/text";

export interface Pen {
  box(area: Area, radius: number, fill: string, edge?: string, thickness?: number): void;
  /** `y` is its middle. It is squeezed if it would be wider than `room`. */
  text(
    text: string,
    x: number,
    y: number,
    font: Font,
    colour: string,
    align: Align,
    room: number,
  ): void;
  /** Each route is x and y in turn. A curved one leaves and reaches every point vertically. */
  lines(routes: ArrayLike<number>[], colour: string, thickness: number, curved: boolean): void;
}

type Align = "left" | "center" | "right";
type Path = Pick<Path2D, "moveTo" | "lineTo" | "bezierCurveTo">;

function follow(path: Path, route: ArrayLike<number>, curved: boolean, left = 0, top = 0) {
  path.moveTo(route[0] - left, route[1] - top);
  for (let i = 2; i < route.length; i += 2) {
    const [before, x, y] = [route[i - 2] - left, route[i] - left, route[i + 1] - top];
    const middle = (route[i - 1] - top + y) / 2;
    if (curved && x !== before) path.bezierCurveTo(before, middle, x, middle, x, y);
    else path.lineTo(x, y);
  }
}

export class CanvasPen implements Pen {
  private font?: Font;

  /** `left` and `top` are the point of the drawing at the canvas's corner. */
  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly left: number,
    private readonly top: number,
  ) {
    context.textBaseline = "middle";
    context.lineCap = context.lineJoin = "round";
  }

  box({ x, y, width, height }: Area, radius: number, fill: string, edge = "", thickness = 1) {
    const { context } = this;
    if (fill) context.fillStyle = fill;
    if (!radius && !edge) {
      context.fillRect(x - this.left, y - this.top, width, height);
      return;
    }
    context.beginPath();
    context.roundRect(x - this.left, y - this.top, width, height, radius);
    if (fill) context.fill();
    if (!edge) return;
    [context.strokeStyle, context.lineWidth] = [edge, thickness];
    context.stroke();
  }

  text(text: string, x: number, y: number, font: Font, colour: string, align: Align, room: number) {
    const { context } = this;
    if (font !== this.font) context.font = cssFont(font);
    [this.font, context.fillStyle, context.textAlign] = [font, colour, align];
    context.fillText(text, x - this.left, y - this.top + 0.5, room);
  }

  lines(routes: ArrayLike<number>[], colour: string, thickness: number, curved: boolean) {
    const { context } = this;
    [context.strokeStyle, context.lineWidth] = [colour, thickness];
    // One long path is slower to fill than many short ones.
    for (const route of routes) {
      context.beginPath();
      follow(context, route, curved, this.left, this.top);
      context.stroke();
    }
  }
}

const round = (value: number) => Math.round(value * 10) / 10;
const ANCHORS = { left: "start", center: "middle", right: "end" };

/** XML has no way to write control characters and lone surrogates. */
function escaped(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd")
    .replace(/[&<>"]/g, (c) => `&#${c.charCodeAt(0)};`);
}

export class SvgPen implements Pen {
  private readonly parts: string[] = [];

  box({ x, y, width, height }: Area, radius: number, fill: string, edge = "", thickness = 1) {
    const stroke = edge && ` stroke="${edge}" stroke-width="${thickness}"`;
    this.parts.push(
      `<rect x="${round(x)}" y="${round(y)}" width="${round(width)}" height="${round(height)}" ` +
        `rx="${radius}" fill="${fill || "none"}"${stroke}/>`,
    );
  }

  text(text: string, x: number, y: number, font: Font, colour: string, align: Align) {
    this.parts.push(
      `<text x="${round(x)}" y="${round(y + FONTS[font].size * 0.36)}" class="${font}" ` +
        `fill="${colour}" text-anchor="${ANCHORS[align]}">${escaped(text)}</text>`,
    );
  }

  lines(routes: ArrayLike<number>[], colour: string, thickness: number, curved: boolean) {
    let data = "";
    const command =
      (letter: string) =>
      (...numbers: number[]) => {
        data += letter + numbers.map(round).join(" ");
      };
    const path = { moveTo: command("M"), lineTo: command("L"), bezierCurveTo: command("C") };
    for (const route of routes) follow(path, route, curved);
    if (data) this.parts.push(`<path d="${data}" stroke="${colour}" stroke-width="${thickness}"/>`);
  }

  document({ x, y, width, height }: Area): string {
    const fonts = Object.keys(FONTS).map((font) => `.${font}{font:${cssFont(font as Font)}}`);
    return [
      `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" ` +
        `viewBox="${x} ${y} ${width} ${height}" fill="none" stroke-linecap="round">`,
      `<style>${fonts.join("")}</style>`,
      ...this.parts,
      "</svg>\n",
    ].join("\n");
  }
}
