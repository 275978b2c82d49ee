import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

/** The Chromium on the PATH. It can look up no host but loopback. */
export function launchBrowser() {
  return chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--disable-quic'],
    ignoreDefaultArgs: ['--hide-scrollbars'],
  });
}
