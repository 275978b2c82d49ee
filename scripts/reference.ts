import { groups } from 'd3-array';
import { stringify } from 'yaml';
import { SETTINGS, type Setting } from '../src/settings/schema.js';

const OUTPUTS: Record<string, string> = {
  verdict:
    'From `check` and `plan`, the worst verdict: `error`, `failed`, `regression`, `inconclusive`, `untimed`, `no-baseline`, `improvement` or `unchanged`. It is `skipped` if nothing was checked.',
  'dag-run-id': 'The run that was judged, of the worst DAG.',
  'change-seconds': "The worst DAG's change in adjusted time. Empty without a baseline.",
  'change-percent': 'The same, as a share of the baseline.',
  'report-file': 'The path of the JSON report.',
  'markdown-file': 'From `trends`: the path of the review as Markdown, short enough for an issue.',
  findings: 'From `watch`: how many findings stand.',
  'new-findings': 'How many of them nobody had been told of.',
  message:
    'What is new as plain text for a chat, with a line for each cause. Empty if there is none. From `trends`, the opening lines.',
  'timeline-file': 'The path of the timeline, an HTML page. Empty if there is nothing to draw.',
  'timeline-url': 'The address of the artifact that holds that page. Empty if it was not uploaded.',
};
const ORIGIN = 'Made by `npm run bundle` from src/settings/schema.ts. Edit that file.';

export function actionFile(): string {
  const inputs = [...SETTINGS.values()]
    .filter(({ shells }) => shells.includes('action'))
    .map(({ name, help, default: preset }): [string, object] => [
      name,
      { description: help, default: name === 'github-token' ? '${{ github.token }}' : preset },
    ]);
  const action = {
    name: 'Longpole',
    description: 'Fail a pull request that makes an Airflow DAG slower, and say why.',
    branding: { icon: 'clock', color: 'red' },
    inputs: Object.fromEntries(inputs),
    outputs: Object.fromEntries(Object.entries(OUTPUTS).map(([name, description]) => [name, { description }])),
    runs: { using: 'node24', main: 'dist/action/index.js', post: 'dist/action/index.js' },
  };
  return `# ${ORIGIN}\n${stringify(action, { lineWidth: 0 })}`;
}

export function settingsPage(): string {
  const line = ({ name, default: preset, help, env, shells }: Setting): string => {
    const only = !shells.includes('action') ? 'CLI' : shells.length === 1 ? 'Action' : undefined;
    const facts = [preset !== undefined && `\`${preset}\``, env && `\`$${env}\``, only].filter(Boolean);
    return `- \`${name}\`${facts.length > 0 ? ` (${facts.join(', ')})` : ''}: ${help}`;
  };
  const sections = groups(SETTINGS.values(), ({ group }) => group).map(
    ([heading, settings]) => `## ${heading}\n\n${settings.map(line).join('\n')}`,
  );
  return `<!-- ${ORIGIN} -->

# Settings

An Action input and a CLI flag have the same name and values. Brackets give the default, the CLI's environment variable, and whether only the CLI or the Action has it.
\`longpole <command> --help\` lists a command's own flags.

${sections.join('\n\n')}

## Values

- A list is separated by commas or by lines. In \`dag-id\`, a glob that starts with \`!\` leaves DAGs out.
- A duration has units: \`90s\`, \`30m\`, \`1h30m\`. A bare number is seconds.
- \`10\`, \`10%\` and \`10 %\` are the same. A bare \`0.1\` is refused, as it could mean 10% or 0.1%.
- \`true\`, \`True\`, \`yes\` and \`on\` are the same. On the command line, \`--trigger\` alone means true.
- A deadline is \`07:00\`, \`7am Europe/Berlin\` or \`3h\`. A bare \`7\` is refused.
- Spaces and quotes around a value are dropped, except the quotes of a password or a command. An empty value is unset.

## Outputs of the Action

${Object.entries(OUTPUTS)
  .map(([name, help]) => `- \`${name}\`: ${help}`)
  .join('\n')}
`;
}
