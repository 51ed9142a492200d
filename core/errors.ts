/** How a call ended. `refused` means that Cutover itself said no; `error` that the work was tried and failed. */
export type Outcome = 'ok' | 'error' | 'refused';

/** Every failure has one of these codes. The error reference is generated from this table. */
export const errorCodes = {
  unauthenticated: ['refused', 'The token is missing, unknown, expired or revoked.'],
  forbidden: ['refused', 'The token lacks the scope or endpoint that the call needs.'],
  unknown_tool: ['refused', 'No such tool is offered here.'],
  unknown_target: ['refused', 'The product or instance does not exist, or is not granted. Both read the same.'],
  instance_required: ['refused', 'The product has several instances and the call names none.'],
  invalid_arguments: ['refused', "The arguments do not fit the tool's schema, or the command's."],
  not_a_read: ['refused', 'The SQL is not exactly one statement that only reads.'],
  function_refused: ['refused', 'The SQL runs a function that may write, or read outside the product.'],
  outside_product: ['refused', "The call reaches something outside the product's schemas."],
  denied: ['refused', 'The call reaches a table or column that the configuration denies.'],
  too_large: ['refused', 'The request or the answer is past a stated limit of size or depth.'],
  over_quota: ['refused', 'The caller holds as many files, or as many bytes in files, as it may.'],
  path_refused: ['refused', 'A local path is outside the folders that `connect` was allowed.'],
  busy: ['refused', 'Too many calls are waiting.'],
  rate_limited: ['refused', "The token has reached a namespace's rate limit."],
  loop: ['refused', 'The call would come back to a gateway that it has already passed.'],
  log_unavailable: ['refused', 'The call cannot be recorded, so it is not answered.'],
  brownout: ['refused', 'This path is being retired, and refuses calls during an announced window.'],
  not_ready: ['refused', 'A criterion that gates this step does not pass.'],
  syntax_error: ['error', 'The SQL does not parse.'],
  sql_error: ['error', 'The database rejected the statement.'],
  not_found: ['error', 'The named object does not exist.'],
  conflict: ['error', 'The name is already taken, or two servers claim it.'],
  timeout: ['error', 'The call ran past its time limit and was stopped.'],
  cancelled: ['error', 'The caller cancelled or hung up.'],
  unavailable: ['error', 'A database, another server or the event stream cannot be reached.'],
  upstream_error: ['error', 'Another server answered with an error.'],
  invalid_file: ['error', 'A file cannot be read, or its content is wrong.'],
  internal: ['error', 'A fault in Cutover.'],
} as const satisfies Record<string, readonly [Exclude<Outcome, 'ok'>, string]>;

export type ErrorCode = keyof typeof errorCodes;

/** The one error shape: a word code for programs, the cause, and what to do next. */
export class CutoverError extends Error {
  readonly code: ErrorCode;
  readonly hint: string;

  constructor(code: ErrorCode, message: string, hint: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.hint = hint;
  }

  get outcome(): Exclude<Outcome, 'ok'> {
    return errorCodes[this.code][0];
  }

  toJSON(): { code: ErrorCode; message: string; hint: string } {
    return { code: this.code, message: this.message, hint: this.hint };
  }
}

export function messageOf(thrown: unknown): string {
  // A failed connection to a name with several addresses has an empty message of its own.
  if (thrown instanceof AggregateError) return thrown.errors.map(messageOf).join('; ');
  return thrown instanceof Error ? thrown.message : String(thrown);
}

export function toCutoverError(thrown: unknown): CutoverError {
  if (thrown instanceof CutoverError) return thrown;
  return new CutoverError('internal', messageOf(thrown), 'This is a fault in Cutover. Please report it.', {
    cause: thrown,
  });
}

export function cancelled(): CutoverError {
  return new CutoverError('cancelled', 'The call was cancelled.', 'Call again if the answer is still needed.');
}

/** A schema's complaint, after the place that it is about. */
export function issueText({ path, message }: { path: readonly PropertyKey[]; message: string }): string {
  return path.length > 0 ? `${path.join('.')}: ${message}` : message;
}
