import { modelOfFile, nameParts } from '../model/paths.js';
import { runGit } from './git.js';

const CODE = ['*.py', '*.sql', '*.sh', '*.yml', '*.yaml', '*.j2', ':!.github', ':!tests', ':!test', ':!docs'];
/** Each costs a search of the checkout. A file with more users than this is everyone's. */
const MOST_SEARCHES = 60;

/** Which of the checkout's files name which others, going by their text. */
export class References {
  private readonly namers = new Map<string, Promise<string[] | undefined>>();

  constructor(private readonly root: string) {}

  /** Those that name a file, and those that name them. Undefined with no checkout, or if there are too many to follow. */
  async usersOf(path: string): Promise<string[] | undefined> {
    const reached = new Set([path]);
    // The loop also visits what it adds.
    for (const each of reached) {
      if (!this.namers.has(each)) this.namers.set(each, this.namersOf(each));
      const namers = await this.namers.get(each);
      if (!namers || reached.size > MOST_SEARCHES) return undefined;
      for (const namer of namers) reached.add(namer);
    }
    return [...reached].slice(1);
  }

  private async namersOf(path: string): Promise<string[] | undefined> {
    const escaped = (text: string): string => text.replace(/[^\w/-]/g, '\\$&');
    const segments = path.split('/');
    const { stem, extension } = nameParts(path);
    const module = escaped(stem === '__init__' ? (segments.at(-2) ?? stem) : stem);
    // The longest part of its path that any file spells is the one that is meant.
    const patterns = segments.map((_, index) => `(^|[^[:alnum:]_])${escaped(segments.slice(index).join('/'))}`);
    if (modelOfFile(path)) patterns.unshift(`ref\\(.*["']${module}["']`);
    else if (extension === '.py')
      patterns.unshift(`(import|from) (.*[^[:alnum:]_])?${module}([^[:alnum:]_]|$)|^ +${module},?$`);
    for (const pattern of patterns) {
      const { output, complaint } = await runGit({}, this.root, [
        'grep',
        '-z',
        '-l',
        '-I',
        '-E',
        '-e',
        pattern,
        '--',
        ...CODE,
      ]);
      // Git says nothing when it finds nothing.
      if (output === undefined && complaint !== '') return undefined;
      const namers = output?.split('\0').filter((namer) => namer !== '' && namer !== path) ?? [];
      if (namers.length > 0) return namers;
    }
    return [];
  }
}
