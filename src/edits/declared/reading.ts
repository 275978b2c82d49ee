import { group } from 'd3-array';
import type { Parse, ParsedFile } from '../../model/parse.js';
import type { Input, Problem, Reading } from '../../model/reading.js';
import { messageIn } from '../../model/quoting.js';
import { duplicatesIn } from './losses.js';

/** How much of the checkout was read, with each cause of trouble once. It says nothing yet of a change. */
export function readingOf({ head, likelyFolder, emptySubmodules = [] }: Parse, dagsFolder: string): Reading {
  const unread = head.filter(({ status }) => status !== 'ok');
  const dagIds = new Set(head.flatMap(({ dags }) => dags.map(({ dagId }) => dagId)));
  const problems = [...failuresIn(unread), ...sharedIn(head)];
  for (const [dagId, files] of duplicatesIn(head))
    problems.push({ kind: 'duplicate', place: files[0] ?? '', files, error: '', names: [dagId], foundAt: null });
  if (dagIds.size === 0 && unread.length === 0) {
    const place = dagsFolder || '.';
    problems.push({ kind: 'no-dags', place, files: [], error: '', names: [], foundAt: likelyFolder ?? null });
  }
  return {
    dagsFolder,
    filesRead: head.length - unread.length,
    filesUnread: unread.map(({ file }) => file),
    dagCount: dagIds.size,
    problems: withSubmodules(problems, emptySubmodules),
    standIns: distinct(head.flatMap(({ inputs }) => inputs.filter(({ answer }) => answer === 'stand-in'))),
    harmless: new Map(),
    environment: [],
    packages: [],
  };
}

/** What a submodule that is not checked out would give has that one cause. */
function withSubmodules(problems: readonly Problem[], empty: readonly string[]): Problem[] {
  const all: Problem[] = [];
  for (const problem of problems) {
    const { kind, names, place, error, files } = problem;
    const said = { module: names[0], file: names[0], error, 'no-dags': place }[kind as string];
    const path = empty.find((each) => said?.split(/[^\w-]+/).includes(each.slice(each.lastIndexOf('/') + 1)));
    const known = all.find((other) => other.kind === 'submodule' && other.place === path);
    if (known) known.files = [...known.files, ...files];
    else if (path !== undefined) all.push({ ...problem, kind: 'submodule', place: path });
    else all.push(kind === 'module' && empty.length > 0 ? { ...problem, submodules: [...empty] } : problem);
  }
  return all;
}

/** The costliest first. */
function failuresIn(unread: readonly ParsedFile[]): Problem[] {
  const each = unread.flatMap(problemsOf);
  const problems = [...group(each, causeOf).values()].flatMap((alike): Problem[] => {
    const [first] = alike;
    const names = [...new Set(alike.flatMap((problem) => problem.names))];
    return first ? [{ ...first, names, files: alike.flatMap(({ files }) => files) }] : [];
  });
  return problems.sort((a, b) => b.files.length - a.files.length);
}

function problemsOf({ file, problems, error, inputs }: ParsedFile): Problem[] {
  const isDoubted = ({ kind, answer }: Input): boolean =>
    (answer === 'stand-in' && kind !== 'credential') || (kind === 'Variable' && answer === 'missing');
  // The last that was asked for is the likeliest cause.
  const doubted = inputs.filter(isDoubted).reverse();
  return problems.map((problem) => ({
    ...problem,
    names: problem.kind === 'stand-in' ? doubted.map(({ kind, name }) => `${kind} ${name}`) : problem.names,
    files: [file],
    error: messageIn(error ?? ''),
  }));
}

/** What is lacking, or is installed and broken, is one cause wherever it is asked for. Anything else is a fault of its line. */
function causeOf({ kind, names, place, error }: Problem): string {
  if (kind === 'file') return JSON.stringify([kind, names.at(-1)]);
  const isLack = kind === 'module' || kind === 'library' || kind === 'environment';
  return JSON.stringify(isLack ? [kind, names[0]] : [kind, place, error]);
}

function sharedIn(head: readonly ParsedFile[]): Problem[] {
  const shaped = head.filter(({ shared, dags }) => shared.length > 0 && dags.length > 0);
  const names = [...new Set(shaped.flatMap(({ shared }) => shared))];
  const [place] = names;
  if (place === undefined) return [];
  return [{ kind: 'shared', place, files: shaped.map(({ file }) => file), error: '', names, foundAt: null }];
}

function distinct(inputs: readonly Input[]): Input[] {
  return [...group(inputs, ({ kind, name }) => `${kind} ${name}`).values()].flatMap((alike) => alike.slice(0, 1));
}
