import picomatch from 'picomatch';

/** As Git writes a path: forward slashes, with none at either end. */
export function cleanPath(path: string): string {
  return path
    .replace(/\\(?![[\](){}])/g, '/')
    .replace(/^\.(\/|$)|^\//, '')
    .replace(/\/$/, '');
}

export function folderOf(path: string): string {
  return path.includes('/') ? path.slice(0, path.lastIndexOf('/')) || '/' : '.';
}

/** A file's name without its extension, and that extension with its dot. */
export function nameParts(path: string): { stem: string; extension: string } {
  const [, stem = '', extension = ''] = /([^/]+?)(\.[^./]*)?$/.exec(path) ?? [];
  return { stem, extension };
}

export function isWithin(path: string, folder: string): boolean {
  return folder === '' || path.startsWith(`${folder}/`);
}

/** The changed files among those that something uses. A used folder ends in a slash, and stands for all that is in it. */
export function changedAmong(used: Iterable<string>, changed: readonly string[]): string[] {
  const files = new Set(used);
  const folders = [...files].filter((path) => path.endsWith('/')).map((path) => (path === './' ? '' : path));
  return changed.filter((path) => files.has(path) || folders.some((folder) => path.startsWith(folder)));
}

/** Files, folders or globs. A folder stands for all that is in it. */
export function pathMatcher(paths: readonly string[]): (path: string) => boolean {
  return nameMatcher(paths.map(cleanPath).flatMap((path) => (path === '' ? '**' : [path, `${path}/**`])));
}

/** Names or globs, of which those that start with `!` leave names out. With only those, all the rest match. */
export function nameMatcher(patterns: readonly string[]): (name: string) => boolean {
  const negated = patterns.filter((pattern) => /^!./.test(pattern));
  const included = patterns.filter((pattern) => !negated.includes(pattern));
  const isIncluded = picomatch(included.length === 0 && negated.length > 0 ? ['**'] : included, { dot: true });
  const isExcluded = picomatch(
    negated.map((pattern) => pattern.slice(1)),
    { dot: true },
  );
  return (name) => isIncluded(name) && !isExcluded(name);
}

const ENVIRONMENT_FILE =
  /^((.*[-_.])?(requirements|constraints)([-_.].*)?\.(txt|in)|(.*\.)?(docker|container)file(\..*)?|pyproject\.toml|(poetry|uv|pdm|pipfile)\.lock|pipfile|setup\.(py|cfg)|packages\.txt|airflow\.cfg|environment\.ya?ml)$/i;

/** Whether a file says what Airflow's workers have installed. One in another project's folder does not. */
export function isEnvironmentFile(path: string, dagsFolder: string): boolean {
  const segments = path.split('/');
  const name = segments.pop()!;
  const folder = segments.join('/');
  const isListed = ENVIRONMENT_FILE.test(name) || (segments.at(-1) === 'requirements' && /\.(txt|in)$/.test(name));
  const isNearDags = isWithin(dagsFolder, folder) || isWithin(path, dagsFolder);
  return isListed && (isNearDags || /airflow|docker|requirements|image/i.test(folder));
}

/** Without a parse, a guess at whether a DAG could use a file: anything among the DAGs, and code or SQL elsewhere. */
export function mayBePipelineFile(path: string, dagsFolder: string): boolean {
  if (isWithin(path, dagsFolder) || /(^|\/)dags\//.test(path) || isEnvironmentFile(path, dagsFolder)) return true;
  return /\.(py|sql|hql|sh|ya?ml|j2|jinja2?)$/.test(path) && !/(^|\/)(\.|tests?\/|docs?\/)/.test(path);
}

/** The dbt model, seed or snapshot that a file is, going by its path. */
export function modelOfFile(path: string): string | undefined {
  return /(^|\/)(models|snapshots|seeds)\/.*\.(sql|py|csv)$/.test(path) ? nameParts(path).stem : undefined;
}

export function isModelProperties(path: string): boolean {
  return /(^|\/)(models|snapshots|seeds)\/.*\.ya?ml$/.test(path);
}
