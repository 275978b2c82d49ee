import type { Secrets } from './secrets.js';

// An error or a log can hold a password that Longpole has never been told of, so by default none of its text is shown.

export const HOW_TO_QUOTE = 'quote-log shows its text';

const TRACEBACK = 'Traceback (most recent call last):';
const FRAME = /^ {2}File "[\w./ <>*-]{1,300}", line \d+/;
const CLASS_NAME = /^(?:\w+\.)*(\w+)(?=:|$)/;
/** Without a traceback, the first word may be the message's own. */
const USUAL_CLASS_NAME = /[a-z](Error|Exception|Violation|Timeout)$/;
/** Python words these itself, and puts only names from the code into them. */
const NAMING_ERRORS = [
  /^ModuleNotFoundError: No module named '[\w.]+'/,
  /^ImportError: cannot import name '\w+' from '[\w.]+'/,
  /^NameError: name '\w+' is not defined/,
];

/** Decides what may be shown of another program's words. */
export class Quoter {
  constructor(
    /** The setting `quote-log`. */
    readonly isOn: boolean,
    readonly secrets: Secrets,
  ) {}

  /** Undefined if it may not be shown. */
  text(text: string): string | undefined {
    return this.isOn ? this.secrets.redact(text) : undefined;
  }

  /** A Python error, or else only its class and the lines that it passed through. */
  stackTrace(trace: string): string {
    return this.text(trace) ?? this.secrets.redact(outlineOf(trace));
  }
}

function outlineOf(trace: string): string {
  const start = trace.lastIndexOf(TRACEBACK);
  const lines = (start < 0 ? trace : trace.slice(start + TRACEBACK.length)).split('\n');
  const end = lines.findIndex((line) => /^\S/.test(line));
  const frames = lines.slice(0, Math.max(0, end)).flatMap((line) => FRAME.exec(line)?.[0] ?? []);
  const error = lines[end] ?? '';
  const naming = NAMING_ERRORS.map((pattern) => pattern.exec(error)?.[0]).find((text) => text !== undefined);
  const name = CLASS_NAME.exec(error)?.[1] ?? '';
  const isClass = start >= 0 || frames.length > 0 ? name !== '' : USUAL_CLASS_NAME.test(name);
  return [...frames, naming ?? `${isClass ? name : 'An error'} (${HOW_TO_QUOTE})`].join('\n');
}
