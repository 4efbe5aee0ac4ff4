// Bundles the page into one script and one style sheet, with the fonts inside.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const out = "../src/headrace_designer/page";
const common = { bundle: true, minify: true, target: "es2022", logLevel: "warning" };

// As text, since a report is one file.
const worker = await build({ ...common, entryPoints: ["src/layout/worker.ts"], write: false });
const { metafile } = await build({
  ...common,
  entryPoints: { page: "src/main.tsx" },
  outdir: out,
  metafile: true,
  loader: { ".woff2": "dataurl" },
  define: { LAYOUT_WORKER: JSON.stringify(worker.outputFiles[0].text) },
});

const packages = Object.keys(metafile.inputs).map(
  (path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0],
);
const notices = [...new Set(packages.filter(Boolean))].sort().map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
});
writeFileSync(`${out}/NOTICES.txt`, notices.join("\n\n"));
