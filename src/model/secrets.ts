/** Shorter values occur in any text, so hiding them would only garble it. */
const SHORTEST = 3;

/** Values to cut out of free text from a server: its errors, stack traces and logs. */
export class Secrets {
  private readonly values = new Set<string>();

  /** Takes a string, or every string and number inside a JSON value. */
  add(value: unknown): void {
    if (typeof value === 'object' && value !== null) return Object.values(value).forEach((inner) => this.add(inner));
    if (typeof value !== 'string' && typeof value !== 'number') return;
    const text = String(value);
    if (text.length < SHORTEST) return;
    const spellings = [text, JSON.stringify(text).slice(1, -1), new URLSearchParams({ v: text }).toString().slice(2)];
    for (const spelling of spellings) this.values.add(spelling);
  }

  redact(text: string): string {
    const longestFirst = [...this.values].sort((a, b) => b.length - a.length);
    return longestFirst.reduce((result, value) => result.replaceAll(value, '***'), text);
  }
}
