// Write the page, the module, onnxruntime and an exported model to one directory for a static server.
import { cpSync, existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { build } from "esbuild";

const [modelPath = "model.onnx", outputDirectory = "dist"] = process.argv.slice(2);
const classifierPath = modelPath.replace(/\.onnx$/, "-classifier.onnx");
if (!existsSync(modelPath)) {
  console.error(`model file ${modelPath} does not exist: run "sketchknitter export --int8 -o ${modelPath}" first`);
  process.exit(1);
}

const runtimeFiles = ["ort.wasm.min.mjs", "ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"];
const runtimePaths = runtimeFiles.map((name) => `node_modules/onnxruntime-web/dist/${name}`);
const files = ["index.html", "README.md", ...runtimePaths];
for (const file of files) cpSync(join(import.meta.dirname, file), join(outputDirectory, basename(file)));
cpSync(modelPath, join(outputDirectory, "model.onnx"));
if (existsSync(classifierPath)) cpSync(classifierPath, join(outputDirectory, "model-classifier.onnx"));

// Without a bundler or an import map, a browser resolves only URLs.
const resolveRuntime = () => ({ path: `./${runtimeFiles[0]}`, external: true });
await build({
  entryPoints: ["src/index.js"],
  outfile: resolve(outputDirectory, "sketchknitter.js"),
  bundle: true,
  format: "esm",
  absWorkingDir: import.meta.dirname,
  plugins: [{ name: "runtime", setup: (bundler) => bundler.onResolve({ filter: /^#runtime$/ }, resolveRuntime) }],
});
console.log(`Wrote ${outputDirectory}`);
