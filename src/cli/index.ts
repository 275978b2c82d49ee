#!/usr/bin/env node
import { CommanderError } from 'commander';
import { keepHeapSmall } from '../job/heap.js';
import { messageOf } from '../model/errors.js';
import { printError, watchOutput } from './console.js';
import { buildProgram } from './program.js';

keepHeapSmall();
watchOutput();
buildProgram()
  .parseAsync()
  .catch((error: unknown) => {
    if (!(error instanceof CommanderError)) printError(messageOf(error));
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  });
