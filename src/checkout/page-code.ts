import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { PageCode } from '../model/timeline.js';

/** The page is built into a folder beside each bundle, so that only those who draw pay for it. */
export function readPageCode(): PageCode {
  const read = (name: string): string =>
    readFileSync(join(dirname(fileURLToPath(import.meta.url)), 'page', name), 'utf8');
  return { script: read('script.js'), style: read('style.css') };
}
