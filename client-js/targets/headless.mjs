/** Takes the connection from /sdk/tabwire.js, which a page with a chat of its own nearly always has too. */
const connectionFromSdk = {
  name: "connection-from-sdk",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\.\/tabwire\.js$/ }, () => ({ external: true }));
    onLoad({ filter: /core[/\\]connection\.ts$/ }, () => ({
      contents: 'export { _connectionTo as connectionTo, _hasPage as hasPage } from "./tabwire.js";',
    }));
  },
};

export default ({ bundle }) =>
  bundle({
    entryPoints: { headless: "src/chat/index.ts" },
    outdir: "sdk",
    smallest: true,
    plugins: [connectionFromSdk],
  });
