/** A channel, and a histogram. */

import { useEffect, useRef } from "react";
import type { Figure } from "../../data/types";
import { figure, numberOf } from "../../ui/format";

export interface Figures {
  min: Figure;
  max: Figure;
  mean: Figure;
  std: Figure;
  sparsity: number;
}

export interface Tile extends Figures {
  index: number;
  width: number;
  height: number;
  thinned: boolean;
  /** Base64, with one byte or three for a pixel. 255 is a value that is not finite. */
  levels: string;
}

// Even in brightness, from dark blue through green to yellow.
const STOPS = [
  [22, 17, 62],
  [59, 72, 139],
  [33, 138, 141],
  [90, 197, 101],
  [253, 231, 60],
];
const NOT_FINITE = [255, 0, 90];
const RAMP = Array.from({ length: 255 }, (_, level) => {
  const place = (level / 254) * (STOPS.length - 1);
  const [low, high] = [STOPS[Math.floor(place)], STOPS[Math.ceil(place)]];
  return low.map((part, i) => part + (high[i] - part) * (place % 1));
});

export function Picture({ tile }: { tile: Tile }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const levels = Uint8Array.from(atob(tile.levels), (letter) => letter.charCodeAt(0));
    const image = new ImageData(tile.width, tile.height);
    const count = tile.width * tile.height;
    image.data.fill(255);
    for (let i = 0; i < count; i++) {
      const colour =
        levels.length > count ? levels.subarray(3 * i, 3 * i + 3) : (RAMP[levels[i]] ?? NOT_FINITE);
      image.data.set(colour, 4 * i);
    }
    canvas.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [tile]);
  // A very long or very flat plane would be a line.
  const aspectRatio = Math.min(Math.max(tile.width / tile.height, 0.7), 4);
  return <canvas ref={canvas} width={tile.width} height={tile.height} style={{ aspectRatio }} />;
}

/** Heights are logarithmic, or the zeros after a Relu would hide all else. */
export function Histogram({ counts, min, max }: { counts: number[]; min: Figure; max: Figure }) {
  const most = Math.log1p(Math.max(...counts));
  const edge = (bin: number) =>
    figure(numberOf(min) + ((numberOf(max) - numberOf(min)) * bin) / counts.length);
  return (
    <figure className="histogram">
      <div role="img" aria-label={`A histogram from ${figure(min)} to ${figure(max)}`}>
        {[...counts.entries()].map(([bin, count]) => (
          <i
            key={bin}
            title={`${figure(count)} from ${edge(bin)} to ${edge(bin + 1)}`}
            style={{ height: `${(Math.log1p(count) / most) * 100}%` }}
          />
        ))}
      </div>
      <figcaption>
        <span>{figure(min)}</span>
        <span>log count</span>
        <span>{figure(max)}</span>
      </figcaption>
    </figure>
  );
}
