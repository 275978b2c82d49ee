import type { Secrets } from './secrets.js';

// An error or a log can hold a password that Longpole has never been told of, so by default none of its text is shown.

export const HOW_TO_QUOTE = 'quote-log shows its text';

const LONGEST_MESSAGE = 500;
const TRACEBACK = 'Traceback (most recent call last):';
const FRAME = /^ {2}File "[\w./ <>*-]{1,300}", line \d+/;
const CLASS_NAME = /^(?:\w+\.)*(\w+)(?=:|$)/;
/** Without a traceback, the first word may be the message's own. */
const USUAL_CLASS_NAME = /[a-z](Error|Exception|Violation|Timeout)$/;
/** Python words these itself. A name that they capture may have been made at run time, unless the code shows it. */
const NAMING_ERRORS = [
  /^ModuleNotFoundError: No module named '(?:\w+\.)*(\w+)'/,
  /^ImportError: cannot import name '\w+' from '[\w.]+'/,
  /^NameError: name '(\w+)' is not defined/,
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
  const { stack, message } = partsOf(trace);
  const frames = stack.flatMap((line) => FRAME.exec(line)?.[0] ?? []);
  const [error = ''] = message;
  const [naming, missing = ''] = NAMING_ERRORS.map((pattern) => pattern.exec(error)).find(Boolean) ?? [];
  const isFromCode = stack.some((line) => line.startsWith('    ') && line.includes(missing)) || missing === '';
  const name = CLASS_NAME.exec(error)?.[1] ?? '';
  const isClass = trace.includes(TRACEBACK) || frames.length > 0 ? name !== '' : USUAL_CLASS_NAME.test(name);
  return [...frames, naming && isFromCode ? naming : `${isClass ? name : 'An error'} (${HOW_TO_QUOTE})`].join('\n');
}

/** An error's class and message on one line, without the lines that it passed through. */
export function messageIn(trace: string): string {
  const message = partsOf(trace).message.join(' ').replace(/\s+/g, ' ').trim();
  return message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE)}…` : message;
}

/** Of the last error in a chain. */
function partsOf(trace: string): { stack: string[]; message: string[] } {
  const start = trace.lastIndexOf(TRACEBACK);
  const lines = (start < 0 ? trace : trace.slice(start + TRACEBACK.length)).split('\n');
  const end = lines.findIndex((line) => /^\S/.test(line));
  return end < 0 ? { stack: [], message: lines } : { stack: lines.slice(0, end), message: lines.slice(end) };
}
