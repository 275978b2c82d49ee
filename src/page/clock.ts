import type { Timeline } from '../model/timeline.js';

/** Steps that a clock's reader expects, in seconds. */
const STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];
const DAY_SECONDS = 86_400;

/** Says a timeline's times: on the clock of its zone or, if it has no dates, from its start. */
export class Clock {
  private readonly originMs: number | undefined;
  private readonly zone: string;
  private readonly timeOfDay: Intl.DateTimeFormat;

  constructor({ originMs, zone }: Timeline) {
    this.originMs = originMs;
    this.zone = zone;
    this.timeOfDay = new Intl.DateTimeFormat('en-GB', { timeZone: zone, timeStyle: 'medium' });
  }

  nameAt(seconds: number): string {
    return this.originMs === undefined
      ? "From the run's start"
      : `${this.dateOf(this.originMs + 1000 * seconds)}, ${this.zone}`;
  }

  dateOf(ms: number): string {
    return new Date(ms).toLocaleDateString('en-GB', { timeZone: this.zone, day: 'numeric', month: 'short' });
  }

  momentOf(seconds: number): string {
    if (this.originMs === undefined) return this.labelOf(seconds, 1);
    return `${this.labelOf(seconds, 1)} on ${this.dateOf(this.originMs + 1000 * seconds)}`;
  }

  /** At most `most` round moments in a span, with labels that tell them apart. */
  ticksIn(fromSeconds: number, toSeconds: number, most: number): { seconds: number; label: string }[] {
    const least = (toSeconds - fromSeconds) / Math.max(1, most);
    const step = STEPS.find((seconds) => seconds >= least) ?? DAY_SECONDS * Math.ceil(least / DAY_SECONDS);
    const shift = this.readingOf(fromSeconds) - fromSeconds;
    const ticks = [];
    for (let count = Math.ceil((fromSeconds + shift) / step); count * step - shift <= toSeconds; count++) {
      const seconds = count * step - shift;
      const isNewDay =
        this.originMs !== undefined && Math.round(this.readingOf(seconds) * 10) % (10 * DAY_SECONDS) === 0;
      ticks.push({
        seconds,
        label: isNewDay ? this.dateOf(this.originMs + 1000 * seconds + 1) : this.labelOf(seconds, step),
      });
    }
    return ticks;
  }

  /** Seconds since midnight, or since the start. */
  private readingOf(seconds: number): number {
    if (this.originMs === undefined) return seconds;
    const ms = Math.round(this.originMs + 1000 * seconds);
    const [hour = 0, minute = 0, second = 0] = this.timeOfDay.format(ms).split(':').map(Number);
    return 3600 * hour + 60 * minute + second + (ms % 1000) / 1000;
  }

  private labelOf(seconds: number, step: number): string {
    const reading = this.readingOf(seconds);
    const tenths = Math.round(10 * Math.abs(reading));
    const two = (value: number): string => `${Math.floor(value)}`.padStart(2, '0');
    const [hour, minute, second] = [two(tenths / 36_000), two((tenths / 600) % 60), two((tenths / 10) % 60)];
    const rest = step >= 60 && this.originMs !== undefined ? '' : `:${second}${step < 1 ? `.${tenths % 10}` : ''}`;
    return `${reading < 0 ? '−' : ''}${hour}:${minute}${rest}`;
  }
}
