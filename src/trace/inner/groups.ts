import type { InnerStep } from '../../model/inner.js';

/** Only at the start of a message: Airflow also logs the command that echoes these. A pod's lines begin with `[base]`. */
const MARK = /^(?:\[[\w-]+\] )?\s*(?:::(end)?group::|##\[(end)?group\])(.*)/;

/** Finds the `::group::` sections among the lines of a log. They may be nested. */
export class GroupSteps {
  readonly steps: InnerStep[] = [];
  private readonly open: InnerStep[] = [];

  read(text: string, atSeconds: number): void {
    const mark = MARK.exec(text);
    if (!mark) return;
    const [, end, otherEnd, name = ''] = mark;
    if ((end ?? otherEnd) === undefined) {
      this.open.push({ kind: 'group', name: name.trim(), startSeconds: atSeconds, seconds: 0 });
    } else {
      this.closeInnermost(atSeconds);
    }
  }

  /** A section that is never closed lasts until the log ends. */
  closeAll(atSeconds: number): void {
    while (this.open.length > 0) this.closeInnermost(atSeconds);
  }

  private closeInnermost(atSeconds: number): void {
    const step = this.open.pop();
    if (step?.name) this.steps.push({ ...step, seconds: Math.max(0, atSeconds - step.startSeconds) });
  }
}
