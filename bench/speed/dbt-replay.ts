// Replays recorded dbt runs from their graphs and their nodes' times. The file's path is the only argument.
import { readFileSync } from 'node:fs';
import { markdownTable } from 'markdown-table';
import { readLogOn } from '../../src/history/dbt-log.js';
import type { DbtGraph, DbtNode, DbtVerb } from '../../src/model/dbt.js';
import type { InnerStep } from '../../src/model/inner.js';
import { secondsInside } from '../../src/replay/inside.js';

interface Recorded {
  source: string;
  adapter: string;
  command: DbtVerb;
  threads: number;
  nodes: Record<string, { start: number; seconds: number; after: string[] }>;
}

const { runs } = JSON.parse(readFileSync(process.argv[2]!, 'utf8')) as { runs: Recorded[] };
const rows = runs.map(({ source, adapter, command, threads, nodes }) => {
  const kindOf = (id: string) => id.split('.')[0] as DbtNode['kind'] & InnerStep['kind'];
  const all = Object.entries(nodes);
  const graph: DbtGraph = {
    nodes: new Map(all.map(([id, { after }]) => [id, { id, kind: kindOf(id), name: id, alias: id, after }])),
    commands: [{ verb: command, selected: new Set(Object.keys(nodes)), threads }],
  };
  const steps = all.map(([id, { start, seconds }]) => ({ kind: kindOf(id), name: id, startSeconds: start, seconds }));
  const times = readLogOn(steps, graph);
  const errorWith = (gaps: ReadonlyMap<string, number>) => {
    const own = { ...times, gaps };
    const seconds = secondsInside({ graph, threads: [threads], times: own, usual: own, timeEdits: [] });
    return `${((100 * (seconds - times.endSeconds)) / times.endSeconds).toFixed(1)}%`;
  };
  const real = `${times.endSeconds.toFixed(1)} s`;
  return [source, adapter, command, `${all.length}`, real, errorWith(times.gaps), errorWith(new Map())];
});
console.log(markdownTable([['Source', 'Adapter', 'Command', 'Nodes', 'Real', 'Error', 'Without the gaps'], ...rows]));
