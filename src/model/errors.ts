/** An expected failure. Its message is one line that names the cause and the cure. */
export class LongpoleError extends Error {}

/** token-command gave no token, as when the job has no cloud login. */
export class TokenCommandError extends LongpoleError {}

/** A triggered run would wait for something that is not going to come. */
export class ObstacleError extends LongpoleError {}

/** The server answered, with a status that is not success. */
export class StatusError extends LongpoleError {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
