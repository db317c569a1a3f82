import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target", "crates/evosign-lab/page/vendor", "verifier/build", "verifier/dist"] },
  js.configs.recommended,
  { files: ["crates/*/page/*.js"], languageOptions: { globals: { ...globals.browser, echarts: "readonly" } } },
  { files: ["crates/*/tests/*.js"], languageOptions: { globals: globals.node } },
  { files: ["verifier/page/**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["verifier/page/build.js", "verifier/page/test/**/*.js"], languageOptions: { globals: globals.node } },
];
