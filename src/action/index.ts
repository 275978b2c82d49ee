import * as core from '@actions/core';
import { keepHeapSmall } from '../job/heap.js';
import { messageOf } from '../model/errors.js';
import { oneLine } from '../report/text.js';
import { main } from './main.js';
import { post } from './post.js';
import { trustCheckout } from './runner.js';
import { state } from './state.js';

async function run(): Promise<void> {
  if (state.isPost()) return post();
  keepHeapSmall();
  state.begin();
  trustCheckout();
  process.exitCode = await main();
}

run().catch((error: unknown) => {
  core.error(oneLine(messageOf(error)));
  process.exitCode = 2;
});
