/** A run's kernels end to end, in the order in which they ran, each as long as its median. */

import { useEffect, useMemo, useRef, useState } from "react";
import { COLOURS } from "../../canvas/colours";
import { CanvasPen } from "../../canvas/pens";
import type { Kernel, Run } from "../../data/profiles";
import { familyOf } from "../../graph/families";
import { codeWidth } from "../../graph/text";
import { useStore } from "../../state/store";
import { duration, percent } from "../../ui/format";
import type { Linked } from "./tables";

const [AXIS, TRACK] = [18, 26];

function spansOf(run: Run) {
  let end = 0;
  return run.profile.kernels.map((kernel) => {
    end += kernel.time.median;
    return { kernel, start: end - kernel.time.median, end };
  });
}

/** 1, 2 or 5 times a power of ten. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return ([1, 2, 5].find((factor) => factor * power >= least) ?? 10) * power;
}

export function Timeline({ runs, isSelected, pick }: Linked & { runs: Run[] }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const colours = COLOURS[useStore((state) => state.theme)];
  const tracks = useMemo(() => runs.map(spansOf), [runs]);
  const total = Math.max(...tracks.map((spans) => spans.at(-1)?.end ?? 0), 1e-3);
  // As shares of the total.
  const [[from, to], setRange] = useState([0, 1]);
  const [width, setWidth] = useState(0);
  const height = AXIS + TRACK * runs.length;
  const xOf = (ms: number) => ((ms / total - from) / (to - from)) * width;

  useEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setWidth(contentRect.width));
    if (canvas.current) observer.observe(canvas.current);
    return () => observer.disconnect();
  }, []);

  useEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context || !width) return;
    [context.canvas.width, context.canvas.height] = [
      width * devicePixelRatio,
      height * devicePixelRatio,
    ];
    context.scale(devicePixelRatio, devicePixelRatio);
    const pen = new CanvasPen(context, 0, 0);
    const step = roundStep(((to - from) * total * 90) / width);
    for (let ms = Math.ceil((from * total) / step) * step; xOf(ms) < width - 40; ms += step) {
      pen.lines([[xOf(ms) + 0.5, 2, xOf(ms) + 0.5, AXIS - 3]], colours.edge, 1, false);
      pen.text(ms ? duration(ms) : "0", xOf(ms) + 5, 8, "code", colours.faint, "left", 80);
    }
    tracks.forEach((spans, track) => {
      let drawn = -1;
      for (const { kernel, start, end } of spans) {
        const [x, right] = [Math.max(xOf(start), -4), Math.min(xOf(end), width + 4)];
        const isLit = isSelected(runs[track], kernel.nodes);
        if (right < 0 || x > width || (right < drawn + 0.5 && !isLit)) continue;
        drawn = right;
        const { fill, edge } = colours.families[familyOf(kernel.op)];
        const area = {
          x: x + 0.5,
          y: AXIS + track * TRACK + 0.5,
          width: Math.max(right - x - 1, 1),
          height: TRACK - 4,
        };
        if (isLit || area.width < 4) pen.box(area, 0, isLit ? colours.accent : edge);
        else pen.box(area, 3, fill, edge);
        if (area.width < codeWidth(kernel.op) + 6) continue;
        pen.text(
          kernel.op,
          x + area.width / 2,
          area.y + 11,
          "code",
          isLit ? colours.onTone : colours.ink,
          "center",
          area.width,
        );
      }
    });
  });

  function at({ offsetX, offsetY }: MouseEvent): [Run, Kernel] | undefined {
    const track = Math.floor((offsetY - AXIS) / TRACK);
    const span = tracks[track]?.find(({ end }) => xOf(end) >= offsetX);
    return span && [runs[track], span.kernel];
  }

  function show(start: number, length: number) {
    const first = Math.min(Math.max(start, 0), 1 - length);
    setRange([first, first + length]);
  }

  return (
    <canvas
      ref={canvas}
      className="timeline"
      style={{ height }}
      aria-label="Timeline. The table of kernels has the same as text."
      onClick={({ nativeEvent }) => {
        const [run, kernel] = at(nativeEvent) ?? [];
        if (run && kernel) pick(run, kernel.nodes);
      }}
      onDoubleClick={() => setRange([0, 1])}
      onPointerMove={({ nativeEvent, currentTarget, buttons, movementX }) => {
        if (buttons) show(from - (movementX / width) * (to - from), to - from);
        const kernel = at(nativeEvent)?.[1];
        currentTarget.title = kernel
          ? `${kernel.name}\n${duration(kernel.time.median)}, ${percent(kernel.percent / 100)}`
          : "Scroll to zoom";
      }}
      onWheel={({ nativeEvent: { offsetX, deltaX, deltaY } }) => {
        const length = Math.min(Math.max((to - from) * Math.exp(deltaY / 400), 1e-5), 1);
        show(from + (offsetX / width) * (to - from - length) + (deltaX / width) * length, length);
      }}
    />
  );
}
