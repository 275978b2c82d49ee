import * as z from 'zod';
import type { InnerKind, InnerStep } from '../../model/inner.js';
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
const RESULT_EVENT = /^Log(Model|Test|Seed|Snapshot)Result$/;
const NODE_KINDS = new Map<string | undefined, InnerKind>([
  ['model', 'model'],
  ['seed', 'seed'],
  ['snapshot', 'snapshot'],
  ['test', 'test'],
  ['unit_test', 'test'],
]);

const eventSchema = z.object({
  info: z.object({ name: z.string(), msg: z.string() }),
  data: z.object({
    execution_time: z.number().min(0).optional(),
    node_info: z.object({ node_name: z.string(), resource_type: z.string() }).optional(),
  }),
});
type Event = z.infer<typeof eventSchema>;
type Result = Omit<InnerStep, 'startSeconds'>;

/** Finds dbt's start-up and its nodes among the lines of a log, in dbt's text or JSON form. */
export class DbtSteps {
  readonly steps: InnerStep[] = [];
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
      this.steps.push({ kind: 'start-up', name: 'dbt start-up', startSeconds, seconds: atSeconds - startSeconds });
      this.startingSinceSeconds = undefined;
    }
    const result = event ? resultOfEvent(event) : resultOfText(message);
    if (result && result.seconds <= LONGEST_STEP_SECONDS) {
      const { kind, name, seconds } = result;
      this.steps.push({ kind, name, startSeconds: Math.max(0, atSeconds - seconds), seconds });
    }
    this.lastLineSeconds = atSeconds;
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
  return node && kind && RESULT_EVENT.test(info.name) ? { kind, name: node.node_name, seconds } : undefined;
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
  // A pull request often builds into a schema of its own, so the schema is no part of a name.
  const name = kind === 'test' ? relation : relation.slice(relation.lastIndexOf('.') + 1);
  return { kind, name, seconds };
}

function kindOf(words: string, isOk: boolean): InnerKind | undefined {
  if (/^creat(ed|ing) (.* )?model /.test(words)) return 'model';
  if (/^load(ed|ing) seed /.test(words)) return 'seed';
  if (/^snapshott(ed|ing) /.test(words)) return 'snapshot';
  // A test has its name alone, after its count of failures if it has any.
  return !isOk && /^(\d+ )?\S+$/.test(words) ? 'test' : undefined;
}
