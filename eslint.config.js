import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

// Data flows one way: each folder of src/ may import only these others.
const CORE = ['model', 'statistics', 'trace', 'replay', 'store', 'history', 'ledger', 'edits', 'verdict', 'report'];
const STEPS = ['job', 'staging', 'runs'];
const MAY_IMPORT = {
  model: [],
  statistics: ['model'],
  trace: ['model', 'statistics'],
  replay: ['model', 'statistics', 'trace'],
  store: ['model'],
  history: ['model', 'statistics', 'replay', 'store'],
  ledger: ['model', 'statistics', 'replay', 'store', 'history'],
  edits: ['model', 'statistics', 'replay', 'history'],
  verdict: ['model', 'statistics', 'replay', 'history', 'ledger', 'edits'],
  report: ['model', 'statistics', 'trace', 'replay'],
  page: ['model'],
  airflow: ['model'],
  github: ['model'],
  checkout: ['model', 'store'],
  settings: ['model', 'checkout'],
  job: [...CORE, 'airflow', 'checkout', 'settings'],
  staging: [...CORE, 'airflow', 'checkout', 'settings', 'job'],
  runs: [...CORE, 'airflow', 'checkout', 'settings', 'job', 'staging'],
  commands: [...CORE, 'airflow', 'checkout', 'settings', ...STEPS],
  action: [...CORE, 'airflow', 'github', 'checkout', 'settings', ...STEPS, 'commands'],
  cli: [...CORE, 'airflow', 'checkout', 'settings', ...STEPS, 'commands'],
};
const PURE_LIBRARIES = [
  'zod|tinyqueue|d3-array|jstat|simple-statistics|fastest-levenshtein|picomatch|luxon|cron-parser',
  'markdown-table|picocolors|string-width|wrap-ansi|node:util|node:zlib',
].join('|');

function layerRules(folder) {
  const isCore = CORE.includes(folder);
  const patterns = Object.keys(MAY_IMPORT)
    .filter((other) => other !== folder && !MAY_IMPORT[folder].includes(other))
    .map((other) => ({
      regex: `^(\\.\\./)+${other}/`,
      message: `${folder}/ may not import ${other}/.`,
    }));
  if (isCore) patterns.push({ regex: `^(?!\\.|(${PURE_LIBRARIES})$)`, message: 'The core does no I/O.' });
  if (folder !== 'action' && folder !== 'github') {
    patterns.push({ regex: '^@(actions|octokit)/', message: 'Only action/ and github/ know of GitHub.' });
  }
  const impure = {
    'no-restricted-globals': ['error', 'process', 'console', 'fetch', 'setTimeout', 'performance'],
    'no-restricted-syntax': [
      'error',
      { selector: 'MemberExpression[object.name="Date"][property.name="now"]', message: 'The core has no clock.' },
      { selector: 'NewExpression[callee.name="Date"][arguments.length=0]', message: 'The core has no clock.' },
    ],
  };
  return {
    files: [`src/${folder}/**`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }], ...(isCore && impure) },
  };
}

export default defineConfig(
  { ignores: ['dist/'] },
  tseslint.configs.recommended,
  { rules: { eqeqeq: ['error', 'smart'] } },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  { files: ['test/**', 'bench/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  Object.keys(MAY_IMPORT).map(layerRules),
);
