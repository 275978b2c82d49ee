export interface Log {
  info(message: string): void;
  debug(message: string): void;
  /** Declares a value that must never be shown. */
  secret(value: string): void;
}
