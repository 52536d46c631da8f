/** Served by `tabwire demo` as /config.js. */
declare const config: { hub: string; allow: string[]; smallModel: boolean };
export default config;
