import type { Timeline } from '../model/timeline.js';
import { make } from './dom.js';
import { showTimeline } from './view.js';

const timelines = JSON.parse(document.getElementById('timelines')!.textContent) as Timeline[];
const view = make('div', { class: 'timeline' });
const chooser = make('select', {}, ...timelines.map(({ title }) => make('option', {}, title)));
chooser.addEventListener('change', showChosen);

const main = document.querySelector('main')!;
if (timelines.length > 1) main.append(make('label', { class: 'chooser' }, 'Timeline of ', chooser));
const [first] = timelines;
if (first && timelines.length === 1 && first.originMs === undefined) main.append(make('h2', {}, first.title));
main.append(view);
showChosen();

function showChosen(): void {
  const timeline = timelines[chooser.selectedIndex];
  if (timeline) showTimeline(timeline, view);
}
