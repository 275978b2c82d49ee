import type { Past, Sheet, Timeline } from '../model/timeline.js';
import { chooser, linkPulls, make } from './dom.js';
import { type Choice, showTimeline } from './view.js';

/** A day is 25 hours long when the clocks go back. */
const LONGEST_DAY_MS = 25 * 3_600_000;

const sheets = JSON.parse(document.getElementById('sheets')!.textContent) as Sheet[];
const main = document.querySelector('main')!;
const view = make('div');
const read = new Map<number, Promise<unknown>>();
/** The row that the reader chose stays chosen on another day. */
const choice: Choice = {};

const titles = sheets.map(({ title }) => title);
const { element, select } = chooser(main.dataset.label ?? '', titles, (index) => {
  // The address keeps the choice, so that Back and a reload come to the same one.
  history.replaceState(null, '', `#${index}`);
  void show(index);
});
if (sheets.length > 1) main.prepend(element);
else if (titles[0]) main.prepend(make('h2', {}, titles[0]));
main.append(view);
linkPulls(document.body);
for (const anchor of document.querySelectorAll<HTMLAnchorElement>('a[href^="#at="]')) {
  if (dayAt(anchor.hash) < 0) anchor.removeAttribute('href');
  // A link to the address that the page already has would do nothing.
  else anchor.addEventListener('click', () => anchor.hash === location.hash && void follow());
}
addEventListener('pageshow', () => void follow());
addEventListener('hashchange', () => void follow());

/** An address is the number of a choice, or a moment and a DAG. */
function dayAt(hash: string): number {
  const atMs = Number(new URLSearchParams(hash.slice(1)).get('at') ?? NaN);
  const ends = sheets.map(({ endMs = 0 }) => (endMs > atMs && endMs <= atMs + LONGEST_DAY_MS ? endMs : Infinity));
  return Math.min(...ends) === Infinity ? -1 : ends.indexOf(Math.min(...ends));
}

async function follow(): Promise<void> {
  const [day, index] = [dayAt(location.hash), Number(location.hash.slice(1) || NaN)];
  const opening = Math.max(
    0,
    sheets.findIndex(({ isOpening }) => isOpening),
  );
  select.selectedIndex = day >= 0 ? day : index in sheets ? index : opening;
  if (day < 0) return show(select.selectedIndex);
  choice.path = undefined;
  await show(day, location.hash.slice(1));
  main.scrollIntoView();
  (main.querySelector<HTMLElement>('.rows') ?? select).focus({ preventScroll: true });
}

async function show(index: number, address?: string): Promise<void> {
  const { data, isLeftOut } = sheets[index] ?? {};
  for (const top of main.querySelectorAll<HTMLElement>(':scope > section')) top.hidden = top.id !== `top-${index}`;
  // An empty view would make the page shorter for a moment, and scroll it.
  view.style.minHeight = `${view.offsetHeight}px`;
  view.replaceChildren(
    isLeftOut ? 'The page had no room for this timeline. Name fewer DAGs with dag-id to see it.' : '',
  );
  if (!data) return;
  if (!read.has(data[1])) read.set(data[1], dataOf(data[1]));
  const [timeline, pasts] = (await Promise.all([dataOf(data[0]), read.get(data[1])])) as [Timeline, Past[]];
  if (select.selectedIndex === index) showChains({ ...timeline, pasts }, address);
}

async function dataOf(index: number): Promise<unknown> {
  const { type, text } = document.getElementById(`data-${index}`) as HTMLScriptElement;
  if (type === 'application/json') return JSON.parse(text);
  const packed = atob(text);
  const bytes = new Uint8Array(packed.length).map((_, place) => packed.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

function showChains(timeline: Timeline, address: string | undefined): void {
  const { chains = [] } = timeline;
  const into = make('div', { class: 'timeline' });
  const showChain = (index: number): void =>
    showTimeline(chains[index] ? { ...timeline, deadline: undefined, ...chains[index] } : timeline, into, choice);
  const names = chains.map(({ name }) => name);
  const ofChain = chooser('Critical path of', names, showChain);
  const dagId = new URLSearchParams(address).get('dag');
  const exact = chains.findIndex((chain) => address !== undefined && chain.address === address);
  const index = Math.max(0, exact >= 0 ? exact : chains.findIndex((chain) => chain.dagId === dagId));
  ofChain.select.selectedIndex = index;
  view.replaceChildren(chains.length > 0 ? ofChain.element : '', into);
  showChain(index);
}
