export default ({ bundle }) =>
  bundle({ entryPoints: { headless: "src/chat/index.ts" }, outdir: "sdk", smallest: true });
