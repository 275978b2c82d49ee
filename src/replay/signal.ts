type Listener<Cause> = (seconds: number, cause: Cause | undefined) => void;

/** Something that happens at most once in a replay. */
export class Signal<Cause> {
  private fired?: { seconds: number; cause: Cause | undefined };
  private listeners: Listener<Cause>[] = [];

  /** Fires with the last of some signals, or with the first. */
  static joining<Cause>(signals: readonly Signal<Cause>[], which: 'all' | 'any'): Signal<Cause> {
    const joined = new Signal<Cause>();
    let left = which === 'all' ? signals.length : 1;
    for (const signal of signals) {
      signal.listen((seconds, cause) => {
        left--;
        if (left === 0) joined.fire(seconds, cause);
      });
    }
    return joined;
  }

  fire(seconds: number, cause: Cause | undefined): void {
    if (this.fired) return;
    this.fired = { seconds, cause };
    for (const listener of this.listeners) listener(seconds, cause);
    this.listeners = [];
  }

  /** Calls at once if it has fired already. */
  listen(listener: Listener<Cause>): void {
    if (this.fired) listener(this.fired.seconds, this.fired.cause);
    else this.listeners.push(listener);
  }
}
