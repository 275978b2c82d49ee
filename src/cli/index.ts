#!/usr/bin/env node
import { CommanderError } from 'commander';
import { messageOf } from '../model/errors.js';
import { printError } from './console.js';
import { buildProgram } from './program.js';

// A reader such as `head` may close the pipe early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

buildProgram()
  .parseAsync()
  .catch((error: unknown) => {
    if (!(error instanceof CommanderError)) printError(messageOf(error));
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  });
