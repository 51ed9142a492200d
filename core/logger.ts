import { pino } from 'pino';
import type { Secrets } from './secrets.ts';

export const logLevels = ['info', 'warn', 'error'] as const;

/** Notes for whoever runs the process. The record of calls is the event log, not this. */
export interface Logger {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** Writes JSON lines, with secrets hidden. */
export function createLogger(secrets: Secrets, destination: { write(line: string): unknown }, level = 'info'): Logger {
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write: (line) => destination.write(`${JSON.stringify(secrets.hideIn(JSON.parse(line)))}\n`) },
  );
}
