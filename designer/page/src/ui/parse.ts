/** Reads what is typed into a field. `what` names the field in a refusal. */

export const words = (text: string) => text.split(/[\s,]+/).filter(Boolean);

export function wholeNumber(text: string, what: string): number {
  if (!/^\s*\d+\s*$/.test(text)) throw new Error(`${what} must be a whole number, not “${text}”.`);
  return Number(text);
}

/** Null for an empty field. */
export function optionalNumber(text: string, what: string): number | null {
  const value = Number(text.trim().replace("−", "-"));
  if (!Number.isFinite(value))
    throw new Error(`${what} must be a number, such as 0.5; not “${text}”.`);
  return text.trim() ? value : null;
}
