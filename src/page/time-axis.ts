import { max, min } from 'd3-array';
import { axisTop } from 'd3-axis';
import { scaleLinear, type ScaleLinear } from 'd3-scale';
import { create, select } from 'd3-selection';
import { zoom, zoomIdentity, zoomTransform } from 'd3-zoom';
import type { Interval, Timeline } from '../model/timeline.js';
import type { Clock } from './clock.js';
import { make } from './dom.js';
import { followFingers } from './fingers.js';

export type Scale = ScaleLinear<number, number>;

/** About the width of a character in a label or a caption. */
export const SIGN_PIXELS = 6;
const PIXELS_FOR_A_TICK = 76;
/** Room for the duration that is written after the last bar. */
const END_MARGIN_PIXELS = 76;
const START_MARGIN_PIXELS = 26;
/** A deadline that is further off than this many lengths of the run would squeeze the run into a corner. */
const FARTHEST_DEADLINE = 2;
const NARROWEST_VIEW_SECONDS = 1;
const FRAMED_SHARE = 0.85;

/** The scale that all of a timeline's charts share, with its zoom. */
export class TimeAxis {
  readonly element = make('div', { class: 'axis track' });
  private readonly svg = create('svg').attr('aria-hidden', true);
  private readonly deadlineLabel = make('span', { class: 'deadline-label' });
  private readonly unzoomed: Scale;
  private middlePixel = 0;
  private readonly behaviour = zoom<HTMLElement, unknown>();

  /** Dragging on `surface` pans, and so that the page still scrolls, the wheel zooms only with Ctrl. */
  constructor(
    private readonly timeline: Timeline,
    private readonly clock: Clock,
    private readonly surface: HTMLElement,
    onZoom: () => void,
  ) {
    const [start, end] = domainOf(timeline);
    this.unzoomed = scaleLinear().domain([start, end]);
    this.element.append(this.deadlineLabel, this.svg.node()!);
    this.behaviour
      .scaleExtent([1, Math.max(1, (end - start) / NARROWEST_VIEW_SECONDS)])
      .touchable(false)
      .filter((event: MouseEvent) =>
        event.type === 'wheel' ? event.ctrlKey || event.metaKey : event.type !== 'dblclick' && !event.button,
      )
      .on('zoom', onZoom);
    select(surface).call(this.behaviour);
    followFingers(surface, (pixels, factor, x) => {
      this.panBy(-pixels / this.width);
      if (factor !== 1) this.behaviour.scaleBy(select(surface), factor, [x, 0]);
    });
  }

  get width(): number {
    return this.element.clientWidth;
  }

  /** From seconds to pixels within a track. */
  get scale(): Scale {
    const left = this.left;
    const zoomed = zoomTransform(this.surface).rescaleX(this.unzoomed);
    return zoomed.range(zoomed.range().map((pixel) => pixel - left));
  }

  /** Call it whenever the page's width may have changed. */
  measure(): void {
    const { left, width } = this;
    const { k: factor } = zoomTransform(this.surface);
    const middle = zoomTransform(this.surface).rescaleX(this.unzoomed).invert(this.middlePixel);
    const extent: [[number, number], [number, number]] = [
      [left, 0],
      [left + width, 0],
    ];
    this.unzoomed.range([left + START_MARGIN_PIXELS, left + width - END_MARGIN_PIXELS]);
    this.behaviour.extent(extent).translateExtent(extent);
    this.middlePixel = left + width / 2;
    // A zoom is kept in pixels, which now stand for other times.
    if (factor > 1) this.centre(middle);
  }

  /** Returns the lines to draw down a track: one for each tick, and the deadline. */
  draw(): () => HTMLElement {
    const { scale, width } = this;
    const ticks = this.clock.ticksIn(scale.invert(0), scale.invert(width), width / PIXELS_FOR_A_TICK);
    // A label that is cut off reads as another time.
    const labelled = ticks.filter(
      ({ seconds, label }) => Math.min(scale(seconds), width - scale(seconds)) >= (SIGN_PIXELS * label.length) / 2,
    );
    const axis = axisTop(scale)
      .tickValues(labelled.map(({ seconds }) => seconds))
      .tickFormat((_, index) => labelled[index]?.label ?? '')
      .tickSizeOuter(0);
    this.svg.selectChildren().remove();
    this.svg.append('g').attr('transform', 'translate(0,23)').call(axis);
    this.placeDeadline();

    const { deadline } = this.timeline;
    const line = (seconds: number, name: string): HTMLElement =>
      make('i', { class: name, style: `left:${scale(seconds)}px` });
    return () =>
      make(
        'div',
        { class: 'lines' },
        ...ticks.map((tick) => line(tick.seconds, 'tick-line')),
        deadline && line(deadline.seconds, 'deadline'),
      );
  }

  /** Keeps the moment `aroundSeconds` in its place, if it is in view. */
  zoomBy(factor: number, aroundSeconds = NaN): void {
    const pixel = this.scale(aroundSeconds);
    const point = this.left + (pixel >= 0 && pixel <= this.width ? pixel : this.width / 2);
    this.behaviour.scaleBy(select(this.surface), factor, [point, 0]);
  }

  panBy(shareOfWidth: number): void {
    this.behaviour.translateBy(select(this.surface), (-shareOfWidth * this.width) / zoomTransform(this.surface).k, 0);
  }

  /** Zooms until a span fills most of the view. */
  frame([start, end]: Interval): void {
    const [first = 0, last = 1] = this.unzoomed.domain();
    const [, mostZoom] = this.behaviour.scaleExtent();
    this.behaviour.scaleTo(
      select(this.surface),
      Math.min(mostZoom, (FRAMED_SHARE * (last - first)) / (end - start || 1)),
    );
    this.centre((start + end) / 2);
  }

  /** Pans to a span, unless some of it is in view. */
  reveal([start, end]: Interval): void {
    if (this.scale(end) < 0 || this.scale(start) > this.width) this.centre(start);
  }

  private centre(seconds: number): void {
    this.behaviour.translateTo(select(this.surface), this.unzoomed(seconds), 0);
  }

  reset(): void {
    select(this.surface).call((surface) => this.behaviour.transform(surface, zoomIdentity));
  }

  private get left(): number {
    return this.element.getBoundingClientRect().left - this.surface.getBoundingClientRect().left;
  }

  private placeDeadline(): void {
    const { deadline } = this.timeline;
    if (!deadline) return;
    const { width } = this;
    const pixel = this.scale(deadline.seconds);
    const at = Math.max(0, Math.min(width, pixel));
    const name = `Deadline ${deadline.name}`;
    this.deadlineLabel.textContent =
      pixel < 0 ? `← ${name}` : pixel > width ? `${name}, at ${this.clock.momentOf(deadline.seconds)} →` : name;
    const labelPixels = this.deadlineLabel.offsetWidth;
    const left = at > width / 2 ? at - labelPixels : at;
    this.deadlineLabel.style.left = `${Math.max(0, Math.min(width - labelPixels, left))}px`;
  }
}

function domainOf({ bars, tasks, deadline, isDay }: Timeline): Interval {
  const start = Math.min(0, min(bars, ({ times }) => times?.[0]) ?? 0, min(tasks, ({ usual }) => usual?.[0]) ?? 0);
  const lastEnd = Math.max(max(bars, ({ times }) => times?.[4]) ?? 0, max(tasks, ({ usual }) => usual?.[1]) ?? 0);
  const end = Math.max(lastEnd, start + NARROWEST_VIEW_SECONDS);
  const isNear = deadline && deadline.seconds <= start + FARTHEST_DEADLINE * (end - start);
  return isNear ? [isDay ? Math.min(start, deadline.seconds) : start, Math.max(end, deadline.seconds)] : [start, end];
}
