/**
 * A terminal's control sequences, commands and short escapes. No part can match an escape's own first character, so no
 * text is tried twice. Node's `stripVTControlCharacters` takes quadratic time on an escape and a run of semicolons.
 */
const ESCAPE = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\x9b\x9c]*(?:[\x07\x9c]|\x1b\\)|\x1b[ -/]*[0-~]/g;

export function withoutEscapes(text: string): string {
  return text.replace(ESCAPE, '');
}
