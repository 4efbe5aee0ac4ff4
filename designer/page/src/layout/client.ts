import type { Problem, Solution } from "./nested";

const waiting: { resolve: (solution: Solution) => void; reject: (error: Error) => void }[] = [];
const worker = new Worker(
  URL.createObjectURL(new Blob([LAYOUT_WORKER], { type: "text/javascript" })),
);
worker.onmessage = ({ data }) => waiting.shift()?.resolve(data);
worker.onerror = ({ message }) =>
  waiting.shift()?.reject(new Error(`The layout failed: ${message}`));

export function layOutAside(problem: Problem): Promise<Solution> {
  worker.postMessage(problem);
  return new Promise((resolve, reject) => waiting.push({ resolve, reject }));
}
