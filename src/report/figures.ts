import { duration, plural } from '../model/wording.js';

/** Reports show tenths of a second. */
export const NOTHING_SECONDS = 0.05;

export function signed(seconds: number): string {
  return `${seconds <= -NOTHING_SECONDS ? '−' : '+'}${duration(seconds)}`;
}

function signedPercent(percent: number): string {
  const rounded = Math.round(percent);
  return `${rounded < 0 ? '−' : '+'}${Math.abs(rounded)}%`;
}

export function age(ms: number): string {
  const units = [
    ['day', 86_400_000],
    ['hour', 3_600_000],
    ['minute', 60_000],
  ] as const;
  const unit = units.find(([, length]) => ms >= length);
  return unit ? `${plural(Math.floor(ms / unit[1]), unit[0])} ago` : 'just now';
}

/** Spans at least a fifth of the largest value, so that jitter does not look like a trend. */
export function sparkline(values: readonly (number | null)[]): string {
  const known = values.filter((value) => value !== null);
  const most = Math.max(...known);
  const least = Math.min(...known);
  const range = Math.max(most - least, most / 5, 0.001);
  return values.map((value) => (value === null ? '·' : '▁▂▃▄▅▆▇█'[Math.round((7 * (value - least)) / range)])).join('');
}

export function times(factor: number): string {
  return `${factor.toFixed(factor < 2 ? 2 : 1)} times`;
}

/** An estimate, without the digits that it does not have: `50m`, and not `51m 41s`. `unsureSeconds` is the estimated part. */
export function roughly(seconds: number, unsureSeconds = seconds): string {
  const size = Math.abs(seconds);
  const unsure = Math.abs(unsureSeconds);
  if (unsure < 10) return duration(size);
  if (unsure < 90) return duration(Math.round(size));
  const stepMinutes = unsure < 20 * 60 ? 1 : unsure < 2 * 3600 ? 5 : 10;
  const minutes = stepMinutes * Math.round(size / 60 / stepMinutes);
  return minutes < 60 ? `${minutes}m` : duration(60 * minutes);
}

/** ` (+12%)`, or nothing for a share of no time. */
export function shareOf(changeSeconds: number, usualSeconds: number): string {
  return usualSeconds > 0 ? ` (${signedPercent((100 * changeSeconds) / usualSeconds)})` : '';
}

/** To the minute, in UTC. */
export function minuteOf(ms: number): string {
  return new Date(ms).toISOString().slice(0, 16).replace('T', ' ');
}

/** `+51m 41s`, or `roughly +50m`. */
export function changeFigure(seconds: number, isEstimate: boolean): string {
  if (Math.abs(seconds) < NOTHING_SECONDS) return 'none';
  return isEstimate ? `roughly ${seconds < 0 ? '−' : '+'}${roughly(seconds)}` : signed(seconds);
}

/** `51m 41s`, or `roughly 50m`. */
export function sizeFigure(seconds: number, isEstimate: boolean): string {
  return isEstimate ? `roughly ${roughly(seconds)}` : duration(seconds);
}
