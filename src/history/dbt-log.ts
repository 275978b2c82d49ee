import { greatest, group, max, min, sort, sum } from 'd3-array';
import TinyQueue from 'tinyqueue';
import { type DbtGraph, type DbtNode, type ModelTimes, stepOf } from '../model/dbt.js';
import { BLUR_SECONDS, type InnerStep, isDbtNode, namesApart } from '../model/inner.js';
import { type Place, placesOf, startUpOf } from '../replay/dbt-wiring.js';

/** One log, read against a graph. */
export interface LogReading extends ModelTimes {
  /** Each command's. */
  threads: number[];
  /** From the log's start to the end of its last node. */
  endSeconds: number;
  /** The share of its nodes' time that is of nodes which the graph has. */
  knownShare: number;
}

interface Span {
  startSeconds: number;
  endSeconds: number;
}

/** For each name that a log may have, the places that it stands for, in the order of the commands. */
type Names = Map<string, Place[]>;

/** dbt's own pauses take seconds. A longer one was a wait for a ref that the graph no longer has. */
const LONGEST_GAP_SECONDS = 30;

const known = new WeakMap<DbtGraph, Names[]>();

export function readLogOn(steps: readonly InnerStep[], graph: DbtGraph): LogReading {
  const nodes = steps.filter(isDbtNode);
  const match = (names: Names): { spans: Map<string, Span>; seconds: number; count: number } => {
    const found = { spans: new Map<string, Span>(), seconds: 0, count: 0 };
    const turns = new Map<Place[], number>();
    for (const { kind, name, startSeconds, seconds } of nodes) {
      const places = names.get(`${kind} ${name}`);
      const place = places?.[turns.get(places) ?? 0];
      if (!place) continue;
      turns.set(places, (turns.get(places) ?? 0) + 1);
      // A model's unit tests come first.
      const first = found.spans.get(place.id)?.startSeconds ?? startSeconds;
      found.spans.set(place.id, { startSeconds: first, endSeconds: startSeconds + seconds });
      found.seconds += seconds;
      found.count++;
    }
    return found;
  };
  const [inText, inJson] = namesOf(graph);
  const asText = match(inText!);
  const best =
    asText.count === nodes.length ? asText : (greatest([asText, match(inJson!)], ({ count }) => count) ?? asText);
  const { spans } = best;

  const threads: number[] = [];
  let endSeconds = 0;
  for (const [command, places] of group(placesOf(graph), (place) => place.command)) {
    const ofPlaces = places.flatMap(({ id }) => spans.get(id) ?? []);
    const firstSeconds = Math.max(endSeconds, min(ofPlaces, (span) => span.startSeconds) ?? 0);
    spans.set(startUpOf(command), { startSeconds: endSeconds, endSeconds: firstSeconds });
    const startUp = steps.findLast(({ kind, startSeconds }) => kind === 'start-up' && startSeconds <= firstSeconds);
    threads.push(startUp?.threads ?? Math.max(graph.commands[command]?.threads ?? 1, peakOf(ofPlaces)));
    endSeconds = Math.max(firstSeconds, max(ofPlaces, (span) => span.endSeconds) ?? 0);
  }
  const seconds = new Map<string, number>();
  for (const [id, span] of spans) seconds.set(id, Math.max(0, span.endSeconds - span.startSeconds));
  const knownShare = best.count === 0 ? 0 : (best.seconds || 1) / (sum(nodes, (step) => step.seconds) || 1);
  return { seconds, gaps: gapsIn(spans, placesOf(graph), threads), threads, endSeconds, knownShare };
}

/** As a text log has them, and as a JSON log does. */
function namesOf(graph: DbtGraph): Names[] {
  const kept = known.get(graph);
  if (kept) return kept;
  const run = placesOf(graph).flatMap((place) =>
    place.node ? [...(place.unitTests ?? []), place.node].map((node) => ({ place, node })) : [],
  );
  const namedBy = (nameOf: (node: DbtNode) => string): Names => {
    const relations = run.map(({ node }) => ({ ...stepOf(node), name: nameOf(node), schema: node.schema }));
    const names: Names = new Map();
    for (const [index, name] of namesApart(relations).entries()) {
      const key = `${relations[index]?.kind} ${name}`;
      names.set(key, [...(names.get(key) ?? []), run[index]!.place]);
    }
    return names;
  };
  const names = [namedBy(({ alias }) => alias), namedBy(({ name }) => name)];
  known.set(graph, names);
  return names;
}

function gapsIn(
  spans: ReadonlyMap<string, Span>,
  places: readonly Place[],
  threads: readonly number[],
): Map<string, number> {
  const ends = new Map<string, number>();
  const started: (Span & { id: string; command: number; readySeconds: number })[] = [];
  for (const { id, after, command, node } of places) {
    let readySeconds = 0;
    for (const other of after) readySeconds = Math.max(readySeconds, ends.get(other) ?? 0);
    const span = spans.get(id);
    ends.set(id, span?.endSeconds ?? readySeconds);
    if (span && node)
      started.push({ id, startSeconds: span.startSeconds, endSeconds: span.endSeconds, command, readySeconds });
  }
  const free = threads.map((count) => new TinyQueue<number>(new Array<number>(count).fill(0)));
  const gaps = new Map<string, number>();
  for (const { id, startSeconds, endSeconds, command, readySeconds } of started.sort(
    (a, b) => a.startSeconds - b.startSeconds,
  )) {
    const seconds = startSeconds - Math.max(readySeconds, free[command]?.pop() ?? 0);
    if (seconds > 0 && seconds <= LONGEST_GAP_SECONDS) gaps.set(id, seconds);
    free[command]?.push(endSeconds);
  }
  return gaps;
}

/** The most that ran at once. A thread's nodes may seem to overlap a little, so only the middle half of each counts. */
function peakOf(spans: readonly Span[]): number {
  const edgeOf = ({ startSeconds, endSeconds }: Span): number =>
    Math.max(BLUR_SECONDS, (endSeconds - startSeconds) / 4);
  const starts = sort(spans.map((span) => span.startSeconds + edgeOf(span)));
  const ends = sort(spans.map((span) => span.endSeconds - edgeOf(span)));
  let ended = 0;
  let peak = 0;
  for (const [index, start] of starts.entries()) {
    while ((ends[ended] ?? Infinity) <= start) ended++;
    peak = Math.max(peak, index + 1 - ended);
  }
  return peak;
}
