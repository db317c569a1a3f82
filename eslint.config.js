import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target", "crates/evosign-lab/page/vendor"] },
  js.configs.recommended,
  { files: ["crates/*/page/*.js"], languageOptions: { globals: { ...globals.browser, echarts: "readonly" } } },
  { files: ["crates/*/tests/*.js"], languageOptions: { globals: globals.node } },
];
