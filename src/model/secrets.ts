/** Shorter values occur in any text, so hiding them would only garble it. */
const SHORTEST = 3;

/** Values to cut out of free text from a server: its errors, stack traces and logs. */
export class Secrets {
  private readonly values = new Set<string>();
  private longestFirst?: string[];

  /** Takes a string, or every string and number inside a JSON value. */
  add(value: unknown): void {
    if (typeof value === 'object' && value !== null) return Object.values(value).forEach((inner) => this.add(inner));
    if (typeof value !== 'string' && typeof value !== 'number') return;
    const text = String(value);
    if (text.length < SHORTEST || this.values.has(text)) return;
    this.values.add(text);
    this.longestFirst = undefined;
  }

  redact(text: string): string {
    this.longestFirst ??= [...new Set([...this.values].flatMap(spellingsOf))].sort((a, b) => b.length - a.length);
    return this.longestFirst.reduce((result, spelling) => result.replaceAll(spelling, '***'), text);
  }
}

/** The ways in which JSON, a URL and Python's `repr`, `ascii` and bytes write a text, also when quoted once more. */
function spellingsOf(text: string): string[] {
  if (/^[\w.-]*$/.test(text)) return [text];
  const hex = (code: number, length: number): string => code.toString(16).padStart(length, '0');
  const bytesOf = (letter: string): number[] => [...new TextEncoder().encode(letter)];
  const asJson = (unit: string): string => `\\u${hex(unit.charCodeAt(0), 4)}`;
  const asBytes = (letter: string): string =>
    bytesOf(letter)
      .map((byte) => `\\x${hex(byte, 2)}`)
      .join('');
  const asAscii = (letter: string): string => {
    const code = letter.codePointAt(0)!;
    return code > 0xffff ? `\\U${hex(code, 8)}` : code > 0xff ? asJson(letter) : `\\x${hex(code, 2)}`;
  };

  const json = JSON.stringify(text).slice(1, -1);
  const python = json.replace(/\\(.)/g, (escape, letter) => (letter === '"' ? '"' : escape));
  const reprs = [python, python.replaceAll("'", "\\'")];
  const escaped = [
    json,
    json.replace(/[^ -~]/g, asJson),
    ...reprs.flatMap((repr) => [repr, repr.replace(/[^ -~]/gu, asAscii), repr.replace(/[^ -~]/gu, asBytes)]),
  ];
  const form = new URLSearchParams({ v: text }).toString().slice(2);
  const inUrls = [form, form.replaceAll('+', '%20'), form.replaceAll('+', '%20').replaceAll('%2F', '/')];
  return [text, ...escaped, ...escaped.map((spelling) => spelling.replaceAll('\\', '\\\\')), ...inUrls];
}
