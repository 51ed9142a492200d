import { type Command, Option } from 'commander';
import type { Invocation, Report } from './invocation.ts';

/** Runs a command. Each imports its code only when it runs, which keeps `--help` and start-up quick. */
// biome-ignore lint/suspicious/noExplicitAny: commander builds the options at run time; each handler states its own.
export type Handler = (invocation: Invocation<any>) => Promise<Report | undefined>;

/** Adds the options that every command takes and an example, and says what runs it. */
export type Finish = (command: Command, example: string, load: () => Promise<Handler>) => void;

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For a command whose report has a `suite`. */
export function withReportFormats(command: Command): Command {
  const format = new Option('--format <format>', "the report's format (default: by the ending of --output, or text)");
  return command
    .addOption(format.choices(['text', 'json', 'markdown', 'junit']).conflicts('json'))
    .option('--output <file>', 'write the report to this file');
}
