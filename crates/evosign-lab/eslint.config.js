import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["page/vendor"] },
  js.configs.recommended,
  { files: ["page/*.js"], languageOptions: { globals: { ...globals.browser, echarts: "readonly" } } },
  { files: ["tests/*.js"], languageOptions: { globals: globals.node } },
];
