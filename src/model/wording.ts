/** `4.2s`, `6m 02s`, `1h 05m`. */
export function duration(seconds: number): string {
  const size = Math.abs(seconds);
  const pad = (value: number): string => String(value).padStart(2, '0');
  if (size < 59.95) return `${Number(size.toFixed(1))}s`;
  const whole = Math.round(size);
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${pad(whole % 60)}s`;
  const minutes = Math.round(size / 60);
  return `${Math.floor(minutes / 60)}h ${pad(minutes % 60)}m`;
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

/** `a, b, c and 4 more`. */
export function someOf(names: readonly string[], most = 3): string {
  const shown = names.slice(0, most).join(', ');
  return names.length > most ? `${shown} and ${names.length - most} more` : shown;
}
