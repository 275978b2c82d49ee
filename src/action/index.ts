import * as core from '@actions/core';
import { messageOf } from '../model/errors.js';
import { oneLine } from '../report/text.js';
import { main } from './main.js';
import { post } from './post.js';
import { state } from './state.js';

try {
  if (state.isPost()) await post();
  else {
    state.begin();
    process.exitCode = await main();
  }
} catch (error) {
  core.error(oneLine(messageOf(error)));
  process.exitCode = 2;
}
