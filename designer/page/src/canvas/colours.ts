import type { Family } from "../graph/families";
import type { Theme } from "../state/store";

export type Tone = "error" | "warning" | "added" | "changed" | "plain";

const HUES: Record<Family, [hue: number, chroma: number]> = {
  layer: [221, 1],
  activation: [158, 0.7],
  norm: [268, 0.85],
  pool: [190, 0.8],
  shape: [220, 0.26],
  math: [38, 0.9],
  control: [326, 0.75],
  other: [220, 0.3],
};

function families(fill: (chroma: number) => string, edge: typeof fill) {
  const pairs = Object.entries(HUES).map(([family, [hue, chroma]]) => [
    family,
    { fill: `hsl(${hue}, ${fill(chroma)})`, edge: `hsl(${hue}, ${edge(chroma)})` },
  ]);
  return Object.fromEntries(pairs) as Record<Family, { fill: string; edge: string }>;
}

const light = {
  paper: "#f8f9fb",
  card: "#ffffff",
  ink: "#1a2130",
  faint: "#5b667a",
  edge: "#c3cad6",
  link: "#9aa4b5",
  frame: "rgba(96, 116, 156, 0.028)",
  frameEdge: "#d9dee8",
  accent: "#2563eb",
  onTone: "#ffffff",
  tones: {
    error: "#d92d43",
    warning: "#b36200",
    added: "#16834a",
    changed: "#8250df",
    plain: "#3a4457",
  },
  families: families(
    (chroma) => `${chroma * 100}%, 95.5%`,
    (chroma) => `${chroma * 72}%, 72%`,
  ),
  heat: ["#ffffff", "#fff3d9", "#ffe3ae", "#ffcd88", "#ffb26e", "#fd9460", "#f7765c"],
};

export type Colours = typeof light;

export const COLOURS: Record<Theme, Colours> = {
  light,
  dark: {
    paper: "#0f1219",
    card: "#1a1f2b",
    ink: "#e6eaf2",
    faint: "#98a3b8",
    edge: "#3a4356",
    link: "#566179",
    frame: "rgba(150, 170, 215, 0.022)",
    frameEdge: "#272e3d",
    accent: "#6ea2ff",
    onTone: "#0f1219",
    tones: {
      error: "#ff7585",
      warning: "#f2b04c",
      added: "#52cf8c",
      changed: "#b996ff",
      plain: "#c3cbdb",
    },
    families: families(
      (chroma) => `${chroma * 42}%, 17.5%`,
      (chroma) => `${chroma * 48}%, 42%`,
    ),
    heat: ["#1a1f2b", "#33292c", "#50332c", "#703c2a", "#914227", "#ae4226", "#c63a2a"],
  },
};

/** `share` is of the hottest. The root spreads out the many small ones. */
export function heatColour(colours: Colours, share: number): string {
  return colours.heat[Math.round(Math.sqrt(Math.min(share, 1)) * (colours.heat.length - 1))];
}
