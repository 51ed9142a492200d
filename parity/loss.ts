/** What a ready-made waiver may depend on, beyond the cell. */
export interface LossContext {
  /** The name of the column's Postgres type, such as `float8` or `_date`, where the candidate says it. */
  type?: string;
  /** The time zone of the legacy server's process, as the operator stated it when accepting the waiver. */
  timeZone: string;
}

/** A way in which one kind of legacy server is known to damage a value. */
export interface Loss {
  name: string;
  /** What is lost, for the operator who accepts it. */
  reason: string;
  /** Exactly the cell that this server gives where ours is `cell`. The cell itself where nothing is lost. */
  predict(cell: unknown, context: LossContext): unknown;
}
