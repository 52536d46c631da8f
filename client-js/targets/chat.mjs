export default ({ bundle }) => bundle({ entryPoints: { chat: "src/widget/index.ts" }, outdir: "sdk", smallest: true });
