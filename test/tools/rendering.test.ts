import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { Window } from 'happy-dom';
import { expect, test } from 'vitest';
import { ganttChart, graphChart } from '../../src/report/markdown/charts.js';
import { checkMarkdown, SUMMARY } from '../../src/report/markdown/pages.js';
import { ganttOf } from '../../src/report/path.js';
import { graphDiffWith, hostileText, resultWith } from '../support/hostile.js';

const window = new Window();

function render(text: string) {
  const input = checkMarkdown(resultWith(text), SUMMARY);
  const page = window.document.createElement('div');
  page.innerHTML = execFileSync(
    'cmark-gfm',
    '--unsafe -e table -e autolink -e strikethrough -e tasklist -e footnotes'.split(' '),
    { input, encoding: 'utf8' },
  );
  return page;
}

test('no text adds an element, a link or a mention to the HTML, or breaks a table', () => {
  const outline = (page: ReturnType<typeof render>) =>
    [...page.querySelectorAll(':not(code)')].map(({ tagName }) => tagName).join(' ');
  const plain = outline(render('plain'));
  const property = fc.property(hostileText, (text) => {
    const page = render(text);
    expect(outline(page)).toBe(plain);
    for (const link of page.querySelectorAll('a')) expect(link.getAttribute('href')).toMatch(/^http:\/\/localhost\//);
    // GitHub looks for mentions, references, emoji and maths in all that is not code.
    page.querySelectorAll('code').forEach((code) => code.remove());
    expect(page.textContent).not.toMatch(/@|#\d|GH-\d|:smile:|\$/);
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test('no name breaks the chart, or hides a bar', async () => {
  Object.assign(globalThis, { window, document: window.document });
  const { default: mermaid } = await import('mermaid');
  const property = fc.asyncProperty(hostileText, async (text) => {
    const source = ganttChart(ganttOf(resultWith(text).dags.at(-1)!.trace!)!)
      .split('\n')
      .slice(1, -3)
      .join('\n');
    await mermaid.parse(source);
    const bars = ((await mermaid.mermaidAPI.getDiagramFromText(source)).db as any).getTasks();
    expect(bars.map((bar: any) => [bar.crit, Math.round((bar.endTime - bar.startTime) / 60_000)])).toEqual([
      [true, 1],
      [true, 5],
    ]);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('no name breaks the diagram of a plan', async () => {
  Object.assign(globalThis, { window, document: window.document });
  const { default: mermaid } = await import('mermaid');
  const property = fc.asyncProperty(hostileText, async (text) => {
    const source = graphChart(graphDiffWith(text)).split('\n').slice(1, -1).join('\n');
    await mermaid.parse(source);
    const chart = (await mermaid.mermaidAPI.getDiagramFromText(source)).db as any;
    expect([chart.getVertices().size, chart.getEdges().length]).toEqual([2, 1]);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
