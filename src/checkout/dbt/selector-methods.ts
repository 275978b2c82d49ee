import { posix } from 'node:path';
import picomatch from 'picomatch';
import { nameParts } from '../../model/paths.js';

/** Anything in dbt's graph, as a selection sees it. */
export interface Member {
  /** dbt's `resource_type`. */
  type: string;
  name: string;
  packageName: string;
  fqn: readonly string[];
  after: readonly string[];
  /** From the project's folder: its own file, and then the one with its properties. */
  files: readonly string[];
  tags: readonly string[];
  config: Readonly<Record<string, unknown>>;
  /** It has no code, so dbt passes over it. */
  isEmpty: boolean;
  sourceName?: string;
  /** Of a generic test, such as `unique`. */
  testName?: string;
  access?: string;
  /** Of a model that has versions. */
  version?: 'latest' | 'old' | 'prerelease';
}

type Matcher = (member: Member) => boolean;

const NAMED_TYPES = ['exposure', 'metric', 'semantic_model', 'saved_query', 'unit_test'];

/** Tells the members that one of dbt's methods finds, as in `tag:nightly`. Undefined for a method that needs an earlier run. */
export function matcherOf(method: string, value: string, projectName: string): Matcher | undefined {
  const isLike = patternOf(value);
  const [kind, ...keys] = method.split('.');
  switch (kind) {
    case 'fqn':
      return ({ type, fqn, version }) =>
        type !== 'source' && [fqn, fqn.slice(1)].some((names) => hasName(names, value, version !== undefined));
    case 'tag':
      return ({ tags }) => tags.some(isLike);
    case 'group':
      return ({ config }) => typeof config.group === 'string' && isLike(config.group);
    case 'access':
      return ({ type, access }) => type === 'model' && access === value;
    case 'version':
      return ({ type, version = 'none' }) => type === 'model' && version === value;
    case 'source':
      return namedMatcher('source', value.includes('.') ? value : `${value}.*`);
    case 'path': {
      const path = posix.normalize(value).replace(/\/$/, '');
      const [isOwn, isFolder] = [picomatch(path), picomatch(`${path}/**`)];
      return ({ files }) => files.some((file) => isOwn(file)) || isFolder(files[0] ?? '');
    }
    case 'file':
      return ({ files: [file = ''] }) => isLike(posix.basename(file)) || isLike(nameParts(file).stem);
    case 'package':
      return ({ packageName }) => (value === 'this' ? packageName === projectName : isLike(packageName));
    case 'config':
      return ({ type, config }) => !NAMED_TYPES.includes(type) && hasSetting(config, keys, value);
    case 'resource_type':
      return ({ type }) => type === value;
    case 'test_name':
      return ({ type, name, testName }) => (type === 'unit_test' ? isLike(name) : isLike(testName));
    case 'test_type':
      return ({ type, testName }) => testTypesOf(type, testName).includes(value);
    default:
      return NAMED_TYPES.includes(method) ? namedMatcher(method, value) : undefined;
  }
}

/** As Python's `fnmatch`, in which a star matches dots and slashes too. */
function patternOf(pattern: string): (text: string | undefined) => boolean {
  if (!/[*?[]/.test(pattern)) return (text) => text === pattern;
  const source = pattern.replace(/\[(!?)([\w-]+)\]|[^\w]/g, (sign, not?: string, range?: string) => {
    if (range !== undefined) return `[${not ? '^' : ''}${range}]`;
    return sign === '*' ? '.*' : sign === '?' ? '.' : `\\${sign}`;
  });
  const expression = new RegExp(`^${source}$`, 's');
  return (text) => text !== undefined && expression.test(text);
}

/** A name is a node's own, or the start of its path through the package and the folders. */
function hasName(fqn: readonly string[], name: string, isVersioned: boolean): boolean {
  const wanted = name.split('.');
  const leaf = fqn.at(isVersioned ? -2 : -1);
  if (leaf === name || (isVersioned && fqn.slice(-2).join('_') === wanted.slice(-2).join('_'))) return true;
  const path = fqn.flatMap((segment) => segment.split('.'));
  if (path.length < wanted.length) return false;
  for (const [index, segment] of wanted.entries()) {
    if (/[*?[\]]/.test(segment)) {
      const isLike = patternOf(wanted.slice(index).join('.'));
      return isLike(path.slice(index).join('.')) || (wanted.length === 1 && isLike(leaf));
    }
    if (segment !== path[index]) return false;
  }
  return true;
}

/** For `package.name`, or `package.source.table`, of which the package may be left out. */
function namedMatcher(wanted: string, value: string): Matcher {
  const patterns = value.split('.').reverse().map(patternOf);
  return ({ type, name, sourceName, packageName }) => {
    const names = type === 'source' ? [name, sourceName, packageName] : [name, packageName];
    return type === wanted && patterns.every((isLike, index) => isLike(names[index]));
  };
}

function hasSetting(config: unknown, keys: readonly string[], value: string): boolean {
  let setting = config;
  for (const key of keys) setting = (setting as Record<string, unknown> | null | undefined)?.[key];
  return [setting].flat().some((item) => {
    const isInAnyCase = typeof item === 'boolean' || keys[0] === 'severity';
    return isInAnyCase ? String(item).toLowerCase() === value.toLowerCase() : item === value;
  });
}

function testTypesOf(type: string, testName: string | undefined): string[] {
  if (type !== 'test') return type === 'unit_test' ? ['unit'] : [];
  return testName === undefined ? ['data', 'singular'] : ['data', 'generic', 'schema'];
}
