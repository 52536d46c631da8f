export default ({ bundle }) => bundle({ entryPoints: { tabwire: "src/app/index.ts" }, outdir: "sdk", smallest: true });
