// One plan, as the CLI makes it, that prints its comment and its JSON report together.
import { plan } from '../../src/commands/plan.js';
import { mainLineOf } from '../../src/checkout/main-line.js';
import type { Host } from '../../src/job/host.js';
import { checkJson } from '../../src/report/json/pages.js';
import { checkMarkdown, COMMENT } from '../../src/report/markdown/pages.js';
import { parseSettings } from '../../src/settings/schema.js';

const given = JSON.parse(process.argv[2]!) as Record<string, string | undefined>;
const root = process.cwd();
const nothing = (): Promise<undefined> => Promise.resolve(undefined);
const host: Host = {
  log: { info: () => undefined, debug: () => undefined, secret: () => undefined },
  signal: new AbortController().signal,
  workspace: root,
  root,
  purpose: 'review',
  commits: () => Promise.resolve([]),
  lineage: nothing,
  baseRef: () => Promise.resolve({ ref: 'HEAD^', isExact: true }),
  changedFiles: nothing,
  mainLine: mainLineOf(root),
};
const result = await plan(
  parseSettings((_, { name }) => given[name]),
  host,
  {},
);
console.log(JSON.stringify({ comment: checkMarkdown(result, COMMENT), report: checkJson(result) }));
