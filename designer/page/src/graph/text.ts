/** The text on cards and links, and its size. */

const SANS = '"Inter Variable", Inter, system-ui, sans-serif';
const MONO = '"JetBrains Mono", ui-monospace, Menlo, Consolas, monospace';
export const FONTS = {
  title: { size: 12.5, weight: 600, family: SANS },
  caption: { size: 11, weight: 600, family: SANS },
  code: { size: 10, weight: 400, family: MONO },
};
export type Font = keyof typeof FONTS;

export function cssFont(font: Font): string {
  const { size, weight, family } = FONTS[font];
  return `${weight} ${size}px ${family}`;
}

function remembered<T>(compute: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    let value = known.get(text);
    if (value === undefined) {
      if (known.size > 20_000) known.clear();
      value = compute(text);
      known.set(text, value);
    }
    return value;
  };
}

let ruler: OffscreenCanvasRenderingContext2D | null | undefined;

export const titleWidth = remembered((text) => {
  if (typeof OffscreenCanvas === "undefined") return text.length * 7;
  ruler ??= new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
  ruler.font = cssFont("title");
  return Math.ceil(ruler.measureText(text).width);
});

export const codeWidth = (text: string) => text.length * 6;

export function cut(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

/** A name's end says the most. */
export function cutStart(text: string, most: number): string {
  return text.length > most ? `…${text.slice(1 - most)}` : text;
}

/** `64×3×7×7`, from `float32[64,3,7,7]`. */
export const sizesOf = remembered((type) => {
  const sizes = /^[\w?]+\[(.*)\]$/.exec(type)?.[1];
  if (sizes === undefined) return "";
  return sizes
    ? sizes
        .split(",")
        .map((size) => cut(size.replace(/_(size|length|len)$/, ""), 12))
        .join("×")
    : "scalar";
});

/** `f32 64×3×7×7`. */
export const shortType = remembered((type) => {
  const sizes = sizesOf(type);
  const element = (sizes ? type.slice(0, type.indexOf("[")) : type).replace(
    /\b(b?f)loat(?=\d)|\b(i)nt(?=\d)|\b(u)int(?=\d)/g,
    "$1$2$3",
  );
  return cut(`${element} ${sizes}`.trim() || "?", 40);
});
