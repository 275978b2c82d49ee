import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const pages = ['README.md', ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))];
const read = (path: string) => readFileSync(path, 'utf8');
const wordsIn = (path: string) => read(path).trim().split(/\s+/).length;
const anchorsIn = (path: string) =>
  [...read(path).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('the manual stays short, and the README lists all of it', () => {
  expect(wordsIn('README.md')).toBeLessThan(900);
  expect(pages.reduce((total, page) => total + wordsIn(page), 0)).toBeLessThan(22_000);
  expect(pages.slice(1).filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

test.each([...pages, 'CHANGELOG.md'])('each link and picture of %s leads somewhere', (page) => {
  const targets = [...read(page).matchAll(/\]\(([^):]+)\)|src="([^"]+)"/g)].map(
    ([, link, picture]) => link ?? picture!,
  );
  const broken = targets.filter((target) => {
    const [file, anchor] = target.split('#');
    const path = file ? join(dirname(page), file) : page;
    return !existsSync(path) || (anchor !== undefined && !anchorsIn(path).includes(anchor));
  });
  expect(broken).toEqual([]);
});
