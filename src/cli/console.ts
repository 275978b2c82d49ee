import type { Log } from '../model/log.js';
import type { Screen } from '../report/terminal/screen.js';
import { oneLine } from '../report/text.js';

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

function printProgress(message: string): void {
  process.stderr.write(`${oneLine(message)}\n`);
}

export function printError(message: string): void {
  printProgress(`longpole: ${message}`);
}

/** A report that could not be written is a failure, unless its reader wanted no more, as `head` does. */
export function watchOutput(): void {
  process.stderr.on('error', () => undefined);
  process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => {
    if (code === 'EPIPE') return;
    printError(`The report could not be written (${code}). Check where the output goes.`);
    process.once('exit', () => (process.exitCode = 2));
  });
}

export function logger(verbose: boolean): Log {
  const ignore = (): void => undefined;
  const isRewritable = process.stderr.isTTY && process.env.TERM !== 'dumb';
  const status = isRewritable ? (message: string) => void process.stderr.write(`\r\x1b[K${message}`) : undefined;
  return { info: printProgress, status, debug: verbose ? printProgress : ignore, secret: ignore };
}

/** A pipe gets no colour and no escape sequence, and is as wide as COLUMNS says, if it says. */
export function screen(fullUrls: boolean): Screen {
  const { isTTY, columns } = process.stdout;
  const { NO_COLOR, TERM, COLUMNS } = process.env;
  const isRich = isTTY && !NO_COLOR && TERM !== 'dumb';
  return {
    width: Number(COLUMNS) > 0 ? Number(COLUMNS) : columns || Infinity,
    colour: isRich,
    listsUrls: fullUrls,
    links: fullUrls || !isTTY ? 'url' : isRich ? 'osc8' : 'none',
  };
}
