import type { Past, Sheet, Timeline } from '../model/timeline.js';
import { chooser, linkPulls, make } from './dom.js';
import { showTimeline } from './view.js';

const sheets = JSON.parse(document.getElementById('sheets')!.textContent) as Sheet[];
const main = document.querySelector('main')!;
const view = make('div');
const read = new Map<number, Promise<unknown>>();

const titles = sheets.map(({ title }) => title);
const { element, select } = chooser(main.dataset.label ?? '', titles, (index) => {
  // The address keeps the choice, so that Back and a reload come to the same one.
  location.replace(`#${index}`);
  void show(index);
});
if (sheets.length > 1) main.prepend(element);
else if (titles[0]) main.append(make('h2', {}, titles[0]));
main.append(view);
linkPulls(document.body);
addEventListener('pageshow', () => {
  const index = Number(location.hash.slice(1));
  select.selectedIndex = index in sheets ? index : 0;
  void show(select.selectedIndex);
});

async function show(index: number): Promise<void> {
  const { data, isLeftOut } = sheets[index] ?? {};
  for (const top of main.querySelectorAll<HTMLElement>(':scope > section')) top.hidden = top.id !== `top-${index}`;
  view.replaceChildren(
    isLeftOut ? 'The page had no room for this timeline. Name fewer DAGs with dag-id to see it.' : '',
  );
  if (!data) return;
  if (!read.has(data[1])) read.set(data[1], dataOf(data[1]));
  const [timeline, pasts] = (await Promise.all([dataOf(data[0]), read.get(data[1])])) as [Timeline, Past[]];
  if (select.selectedIndex === index) showChains({ ...timeline, pasts });
}

async function dataOf(index: number): Promise<unknown> {
  const { type, text } = document.getElementById(`data-${index}`) as HTMLScriptElement;
  if (type === 'application/json') return JSON.parse(text);
  const packed = atob(text);
  const bytes = new Uint8Array(packed.length).map((_, place) => packed.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

function showChains(timeline: Timeline): void {
  const { chains = [] } = timeline;
  const into = make('div', { class: 'timeline' });
  const names = chains.map(({ name }) => name);
  const { element: ofChain } = chooser('Critical path of', names, (index) =>
    showTimeline({ ...timeline, deadline: undefined, ...chains[index] }, into),
  );
  view.replaceChildren(chains.length > 0 ? ofChain : '', into);
  showTimeline(timeline, into);
}
