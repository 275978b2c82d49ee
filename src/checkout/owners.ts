import { join } from 'node:path';
import picomatch from 'picomatch';
import { CAPS } from '../model/caps.js';
import { isModelProperties, isWithin, modelOfFile } from '../model/paths.js';
import { modelsDescribedIn, ownersInModel, ownersOfFolder } from './dbt/properties.js';
import { readText } from './files.js';
import { gitPaths } from './git.js';

/** GitHub takes the first of these that there is. */
const CODEOWNERS = ['.github/CODEOWNERS', 'CODEOWNERS', 'docs/CODEOWNERS'];

interface Rule {
  matches: (path: string) => boolean;
  owners: string[];
}

/** Whom the checkout names as the owners of its files and its dbt models. */
export class Owners {
  private tracked?: Promise<string[]>;
  private rules?: Promise<Rule[]>;
  private described?: Promise<Map<string, string[]>>;

  constructor(private readonly root: string) {}

  files(): Promise<string[]> {
    return (this.tracked ??= gitPaths(this.root, 'ls-files', '-z').then((paths) => paths ?? []));
  }

  /** The last rule that matches decides, also if it names nobody. */
  async ofFile(path: string): Promise<string[]> {
    return (await (this.rules ??= this.readRules())).findLast(({ matches }) => matches(path))?.owners ?? [];
  }

  /** Its `meta.owner`, and then those of its file. Undefined if the checkout has no such model. */
  async ofModel(name: string): Promise<string[] | undefined> {
    const { root } = this;
    const files = await this.files();
    const path = files.find((each) => modelOfFile(each) === name);
    if (path === undefined) return undefined;
    const project = files.findLast(
      (each) => /(^|\/)dbt_project\.yml$/.test(each) && isWithin(path, each.replace(/\/?[^/]*$/, '')),
    );
    const sources = [
      await ownersInModel(root, path),
      (await (this.described ??= this.readDescribed())).get(name) ?? [],
      project === undefined ? [] : await ownersOfFolder(root, project, path),
    ];
    return [...(sources.find(({ length }) => length > 0) ?? []), ...(await this.ofFile(path))];
  }

  private async readDescribed(): Promise<Map<string, string[]>> {
    const described = new Map<string, string[]>();
    for (const path of (await this.files()).filter(isModelProperties))
      for (const [name, owners] of await modelsDescribedIn(this.root, path)) described.set(name, owners);
    return described;
  }

  private async readRules(): Promise<Rule[]> {
    const files = await this.files();
    const path = CODEOWNERS.find((name) => files.includes(name));
    const text = path && (await readText(join(this.root, path), 'file', CAPS.replyBytes));
    const rules: Rule[] = [];
    for (const line of text?.split(/\r\n?|\n/) ?? []) {
      const [pattern, ...owners] = line.replace(/(^|\s)#.*/, '').match(/(\\.|\S)+/g) ?? [];
      if (pattern) rules.push({ matches: matcherOf(pattern.replaceAll('\\ ', ' ')), owners });
    }
    return rules;
  }
}

/** As in .gitignore, but a pattern that ends in a star leaves the folders below it out. */
function matcherOf(pattern: string): (path: string) => boolean {
  const bare = pattern.replace(/^\/|\/$/g, '') || '**';
  const glob = /\/./.test(pattern) ? bare : `**/${bare}`;
  const globs = pattern.endsWith('/*') ? [glob] : [glob, `${glob}/**`];
  return picomatch(globs, { dot: true, nonegate: true, nobracket: true, nobrace: true, noextglob: true });
}
