import type { Figure } from "../data/types";

export function numberOf(figure: Figure): number {
  return typeof figure === "number" ? figure : Number(figure.replace("inf", "Infinity"));
}

/** To three or four digits. */
export function figure(value: Figure | null): string {
  if (typeof value !== "number")
    return value === "nan" ? "NaN" : (value?.replace("inf", "∞") ?? "");
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e7)) return value.toExponential(2).replace("+", "");
  return value.toLocaleString(
    "en",
    size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 },
  );
}

function scaled(value: number, units: string[]): string {
  const power = Math.min(
    Math.max(Math.floor(Math.log10(Math.abs(value) || 1) / 3), 0),
    units.length - 1,
  );
  return `${Number((value / 1000 ** power).toPrecision(3))} ${units[power]}`.trim();
}

export const bytes = (count: number) => scaled(count, ["B", "kB", "MB", "GB", "TB"]);
export const amount = (count: number) => scaled(count, ["", "k", "M", "G", "T"]);
export const duration = (ms: number) => scaled(Math.round(ms * 1e4) / 10, ["µs", "ms", "s"]);
export const percent = (share: number) => `${(share * 100).toFixed(share < 0.995 ? 1 : 0)}%`;

export function counted(count: number, thing: string): string {
  return `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
}

export const stem = (name: string) => name.replace(/\.[^./]*$/, "");
