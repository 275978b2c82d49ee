import { type Subject, subjectNamed } from './subject.js';
import type { WatchFinding } from './watch.js';

/** What a finding's id says of it. */
export interface Identity extends Subject {
  id: string;
  kind: WatchFinding['kind'];
  dagId: string;
  sinceMs: number;
}

const LONGEST_NAME = 80;
const ID = /^(slower|faster|late|stopped|growing):([\w.~]*):([\w.~]*):(\d{1,12})$/;

/** An id has only what a Markdown comment and a shell can both hold as it is. */
export function idOf(kind: WatchFinding['kind'], dagId: string, name: string, sinceMs: number): string {
  const escaped = (text: string): string => text.replace(/\W/g, (sign) => `.${sign.charCodeAt(0).toString(16)}`);
  return [kind, escaped(dagId), escaped(name), Math.floor(sinceMs / 1000)].join(':');
}

/** An id as a comment or an issue keeps it. Names can be 250 characters long, so a long one is cut and ends in a checksum. */
export function shortId(id: string): string {
  const short = (name: string): string =>
    name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 8)}~${checksumOf(name)}` : name;
  return id.split(':').map(short).join(':');
}

/** FNV-1a, in at most seven characters. */
function checksumOf(text: string): string {
  let sum = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) sum = Math.imul(sum ^ text.charCodeAt(index), 0x01000193);
  return (sum >>> 0).toString(36);
}

/** Undefined for text that is no id. Only ASCII's signs are restored in its names. */
export function identityOf(id: string): Identity | undefined {
  const [, kind, dag = '', name = '', seconds] = ID.exec(id) ?? [];
  const plain = (text: string): string =>
    text.replace(/~.*/, '…').replace(/\.([2-7][\da-f])/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
  if (kind === undefined) return undefined;
  return {
    id,
    kind: kind as Identity['kind'],
    dagId: plain(dag),
    ...subjectNamed(plain(name)),
    sinceMs: 1000 * Number(seconds),
  };
}

/** Growth has no date of its own, so its id ends in what it grows toward. */
export function growthIdOf(dagId: string, taskId: string | null, isOfRunTimeout: boolean): string {
  return idOf('growing', dagId, taskId ?? '', isOfRunTimeout ? 1000 : 0);
}

/** Only a job that has the DAG's deadline can judge such a finding. */
export function isOfDeadline({ id, kind }: Pick<Identity, 'id' | 'kind'>): boolean {
  return kind === 'late' || (kind === 'growing' && id.endsWith('::0'));
}
