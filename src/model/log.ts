export interface Log {
  info(message: string): void;
  debug(message: string): void;
  /** Shows what is going on in one line, which the next replaces. Only a terminal has it. */
  status?(message: string): void;
  /** Declares a value that must never be shown. */
  secret(value: string): void;
}
