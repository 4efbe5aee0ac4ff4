// Runs the tests of the layout and the blocks, which need no browser.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { build } from "esbuild";

const names = readdirSync("test").map((name) => name.replace(/\.ts$/, ""));
await build({
  entryPoints: names.map((name) => `test/${name}.ts`),
  outdir: "build",
  bundle: true,
  platform: "node",
  format: "esm",
});
const files = names.map((name) => `build/${name}.js`);
process.exit(spawnSync(process.execPath, ["--test", ...files], { stdio: "inherit" }).status);
