import { type Problem, solve } from "./nested";

self.onmessage = ({ data }: MessageEvent<Problem>) => {
  const solution = solve(data);
  const transfer = Object.values(solution).flatMap((part) => part.buffer ?? []);
  self.postMessage(solution, { transfer });
};
