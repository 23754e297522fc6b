import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

/** The licences of the libraries in the console, which must travel with it. */
const licences = (): string =>
  ["openapi-fetch", "preact", "uplot"]
    .map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`)
    .join("\n");

/**
 * Puts a page's script and style into it. Ops then allows just those two, by their hashes, and no page can meet the
 * script of another version behind a load balancer.
 */
function oneFile(page: string): Plugin {
  return {
    name: "one-file",
    enforce: "post",
    generateBundle(_, bundle) {
      const take = (extension: string): string => {
        const [file, ...others] = Object.values(bundle).filter(({ fileName }) => fileName.endsWith(extension));
        if (file === undefined || others.length > 0) this.error(`expected one ${extension} file`);
        Reflect.deleteProperty(bundle, file.fileName);
        return file.type === "chunk" ? file.code : Buffer.from(file.source).toString();
      };
      const [html, script, style] = [take(".html"), take(".js"), take(".css")];
      if (/<\/(script|style)|<!--/i.test(script + style)) this.error("the script or style would end its element");
      const source = html
        .replace(/<link rel="stylesheet".*?>/, () => `<style>${style}</style>`)
        .replace(/<script .*?<\/script>/, () => `<script type="module">${script}</script>`);
      const notice = page === "index" ? `<!--\n${licences()}-->\n` : "";
      this.emitFile({ type: "asset", fileName: `${page}.html`, source: source + notice });
    },
  };
}

const ops = process.env.LAYBY_OPS ?? "http://127.0.0.1:8420";

// A build's mode names its page: index or sign-in.
export default defineConfig(({ command, mode }) => ({
  plugins: [oneFile(mode)],
  build: {
    emptyOutDir: false,
    modulePreload: false,
    rolldownOptions: { input: `${command === "build" ? mode : "index"}.html` },
  },
  server: { proxy: { "/v1": { target: ops }, "/session": { target: ops } } },
}));
