import type { Area } from "../graph/scene";

const MARGIN = 56;
const [NEAREST, FARTHEST] = [3, 0.03];

/** The part of the drawing that is on screen. `x` and `y` are its top left corner. */
export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  /** Of the canvas, in CSS pixels. */
  width = 1;
  height = 1;

  get area(): Area {
    return {
      x: this.x,
      y: this.y,
      width: this.width / this.scale,
      height: this.height / this.scale,
    };
  }

  toDrawing(x: number, y: number): [number, number] {
    return [this.x + x / this.scale, this.y + y / this.scale];
  }

  toScreen({ x, y, width, height }: Area): Area {
    const { scale } = this;
    return {
      x: (x - this.x) * scale,
      y: (y - this.y) * scale,
      width: width * scale,
      height: height * scale,
    };
  }

  pan(x: number, y: number) {
    [this.x, this.y] = this.toDrawing(x, y);
  }

  zoom(factor: number, x = this.width / 2, y = this.height / 2) {
    this.pan(x, y);
    this.scale = Math.min(Math.max(this.scale * factor, FARTHEST), NEAREST);
    this.pan(-x, -y);
  }

  centre(x: number, y: number) {
    [this.x, this.y] = [x, y];
    this.pan(-this.width / 2, -this.height / 2);
  }

  /** All of it, or as much from its top as a scale of `least` shows. */
  fit(width: number, height: number, least = FARTHEST, middle = width / 2) {
    const room = (screen: number, size: number) => (screen - 2 * MARGIN) / Math.max(size, 1);
    const whole = Math.min(room(this.width, width), room(this.height, height), 1);
    this.scale =
      whole >= least
        ? whole
        : least === FARTHEST
          ? least
          : Math.max(Math.min(room(this.width, width), 1), least);
    this.centre(width * this.scale < this.width ? width / 2 : middle, height / 2);
    if (whole < least) this.y = -MARGIN / this.scale;
  }

  /** Moves only if `area` is out of sight. */
  reveal(area: Area) {
    const wasSmall = this.scale < 0.5;
    if (wasSmall) this.scale = 0.9;
    const { x, y, width, height } = this.toScreen(area);
    const isSeen =
      x > 0 && y >= MARGIN - 1 && x + width < this.width && y + height + 30 < this.height;
    if (isSeen && !wasSmall) return;
    this.centre(area.x + area.width / 2, area.y + Math.min(area.height / 2, 60));
    this.y = Math.max(this.y, -MARGIN / this.scale);
  }

  /** Some of the drawing always stays in sight. */
  confine(width: number, height: number) {
    const { area } = this;
    const edge = 80 / this.scale;
    this.x = Math.min(Math.max(this.x, edge - area.width), width - edge);
    this.y = Math.min(Math.max(this.y, edge - area.height), height - edge);
  }
}
