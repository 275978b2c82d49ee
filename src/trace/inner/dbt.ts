import * as z from 'zod';
import { START_UP } from '../../model/dbt.js';
import { type InnerKind, type InnerStep, namesApart } from '../../model/inner.js';
import { LONGEST_STEP_SECONDS } from './clock.js';

/** dbt prints its first line only once Python has imported it. A longer silence before that was some other work. */
const LONGEST_IMPORT_SECONDS = 20;
/** No line of results is near this long, and the patterns below should not be tried on megabytes. */
const LONGEST_TEXT_LINE = 2000;
/** An event's id and date alone are nearly this long. Text that fails to parse is slow, so shorter lines are not tried. */
const SHORTEST_EVENT = 100;

// A result is `1 of 9 OK words ..... [outcome in 1.00s]`. One pattern for it all would backtrack over the padding.
const RESULT_START = /(?<!Batch )\b\d+ of \d+ (OK|ERROR|PASS|WARN|FAIL|PARTIAL SUCCESS) (?=\S)/;
const RESULT_PADDING = /(?<! ) +(?:\.+ *)?\[/;
const RESULT_TIME = / in ([\d.]+)s\]$/;
/** Fusion's result is `Succeeded [ 5m42s] model schema.name (incremental)`. */
const FUSION_RESULT = /\b(?:Succeeded|Passed|Warned|Failed) \[([\d. hms]{2,20})\] (\w+) +(\S+)/;
const UNIT_SECONDS: Partial<Record<string, number>> = { h: 3600, m: 60, s: 1, ms: 0.001 };
const RESULT_EVENT = /^Log(Model|Test|Seed|Snapshot)Result$/;
const NODE_KINDS = new Map<string | undefined, InnerKind>([
  ['model', 'model'],
  ['seed', 'seed'],
  ['snapshot', 'snapshot'],
  ['test', 'test'],
  ['unit_test', 'test'],
  ['hook', 'hook'],
]);

const eventSchema = z.object({
  info: z.object({ name: z.string(), msg: z.string() }),
  data: z.object({
    execution_time: z.number().min(0).optional(),
    node_info: z
      .object({
        node_name: z.string(),
        resource_type: z.string(),
        unique_id: z.string().default(''),
        node_relation: z.object({ schema: z.string().nullish(), alias: z.string().nullish() }).nullish(),
      })
      .optional(),
  }),
});
type Event = z.infer<typeof eventSchema>;
type Result = Omit<InnerStep, 'startSeconds'> & { schema?: string };

/** Finds dbt's start-up and its nodes among the lines of a log, in dbt's text or JSON form. */
export class DbtSteps {
  private readonly found: (Result & InnerStep)[] = [];
  private threads?: number;
  private lastLineSeconds = 0;
  private startingSinceSeconds?: number;

  read(text: string, atSeconds: number): void {
    const event = eventIn(text);
    const message = (event?.info.msg ?? text).slice(-LONGEST_TEXT_LINE).trimEnd();
    if (message.includes('Running with dbt=')) {
      // `dbt deps` starts no node, so it counts toward the start-up of the command after it.
      this.startingSinceSeconds ??= Math.max(this.lastLineSeconds, atSeconds - LONGEST_IMPORT_SECONDS);
    } else if (this.startingSinceSeconds !== undefined && /\b\d+ of \d+ START /.test(message)) {
      const startSeconds = this.startingSinceSeconds;
      this.found.push({ kind: 'start-up', name: START_UP, startSeconds, seconds: atSeconds - startSeconds });
      this.startingSinceSeconds = undefined;
    }
    // Before dbt 1.9, this line comes after the first hooks.
    this.threads = Number(/\bConcurrency: (\d{1,4}) threads/.exec(message)?.[1]) || this.threads;
    if (this.threads !== undefined && this.startingSinceSeconds === undefined) {
      const startUp = this.found.findLast(({ kind }) => kind === 'start-up');
      if (startUp) startUp.threads = this.threads;
      this.threads = undefined;
    }
    const isNodes = event && event.info.name !== 'LogHookEndLine';
    const result = isNodes ? resultOfEvent(event) : (resultOfText(message) ?? resultOfFusion(message));
    if (result && result.seconds <= LONGEST_STEP_SECONDS)
      this.found.push({ ...result, startSeconds: Math.max(0, atSeconds - result.seconds) });
    this.lastLineSeconds = atSeconds;
  }

  steps(): InnerStep[] {
    const names = namesApart(this.found);
    return this.found.map(({ kind, name, startSeconds, seconds, threads }, index) => {
      return { kind, name: names[index] ?? name, startSeconds, seconds, threads };
    });
  }
}

/** A pod's or a container's lines come behind a prefix. */
function eventIn(text: string): Event | undefined {
  if (text.length < SHORTEST_EVENT || !text.includes('"invocation_id"')) return undefined;
  try {
    return eventSchema.safeParse(JSON.parse(text.slice(text.indexOf('{"')))).data;
  } catch {
    return undefined;
  }
}

function resultOfEvent({ info, data: { node_info: node, execution_time: seconds = 0 } }: Event): Result | undefined {
  const kind = NODE_KINDS.get(node?.resource_type);
  if (!node || !kind || !RESULT_EVENT.test(info.name)) return undefined;
  // The versions of a model share its name.
  const name = (/\.v[\d.]+$/.test(node.unique_id) && node.node_relation?.alias) || node.node_name;
  return { kind, name, schema: kind === 'test' ? undefined : (node.node_relation?.schema ?? undefined), seconds };
}

function resultOfFusion(message: string): Result | undefined {
  const [, time = '', type, relation = ''] = FUSION_RESULT.exec(message) ?? [];
  const kind = NODE_KINDS.get(type);
  let seconds = 0;
  for (const [, count, unit = ''] of time.matchAll(/([\d.]+)(ms|h|m|s)/g))
    seconds += Number(count) * (UNIT_SECONDS[unit] ?? 0);
  return kind && { kind, ...(kind === 'hook' ? { name: relation } : partsOf(relation)), seconds };
}

function partsOf(relation: string): { name: string; schema?: string } {
  const parts = relation.split('.');
  return { name: parts.at(-1) ?? '', schema: parts.at(-2) };
}

function resultOfText(message: string): Result | undefined {
  const start = RESULT_START.exec(message);
  if (!start) return undefined;
  const [opening, status] = start;
  const rest = message.slice(start.index + opening.length);
  const wordsEnd = rest.search(RESULT_PADDING);
  const seconds = Number(RESULT_TIME.exec(rest)?.[1]);
  if (wordsEnd < 0 || Number.isNaN(seconds)) return undefined;
  const words = rest.slice(0, wordsEnd);
  const kind = kindOf(words, status === 'OK');
  if (!kind) return undefined;
  const relation = words.slice(words.lastIndexOf(' ') + 1);
  return { kind, ...(kind === 'test' || kind === 'hook' ? { name: relation } : partsOf(relation)), seconds };
}

function kindOf(words: string, isOk: boolean): InnerKind | undefined {
  if (/^creat(ed|ing) (.* )?model /.test(words)) return 'model';
  if (words.startsWith('hook: ')) return 'hook';
  if (/^load(ed|ing) seed /.test(words)) return 'seed';
  if (/^snapshott(ed|ing) /.test(words)) return 'snapshot';
  // A test has its name alone, after its count of failures if it has any.
  return !isOk && /^(\d+ )?\S+$/.test(words) ? 'test' : undefined;
}
