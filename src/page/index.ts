import type { Timeline } from '../model/timeline.js';
import { make } from './dom.js';
import { showTimeline } from './view.js';

const timelines = JSON.parse(document.getElementById('timelines')!.textContent) as Timeline[];
const view = make('div', { class: 'timeline' });
const chooser = make('select', {}, ...timelines.map(({ title }) => make('option', {}, title)));
chooser.addEventListener('change', () => showTimeline(timelines[chooser.selectedIndex]!, view));

const main = document.querySelector('main')!;
if (timelines.length > 1) main.append(make('label', { class: 'chooser' }, 'Timeline of ', chooser));
if (timelines.length === 1 && timelines[0]!.originMs === undefined) main.append(make('h2', {}, timelines[0]!.title));
main.append(view);
if (timelines.length > 0) showTimeline(timelines[0]!, view);
