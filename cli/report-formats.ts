import { create } from 'xmlbuilder2';
import type { Case, Report } from './invocation.ts';
import { printable } from './table.ts';

const MARKUP = /[\\`*_[\]<>&|~#!$@:]/g;

export function plainMarkdown(text: string): string {
  return printable(text).replace(MARKUP, '\\$&');
}

export function markdownOf(report: Report): string {
  const { title, cases } = suiteOf(report);
  const rows = cases.map(
    ({ title, status, detail }) =>
      `| ${status} | ${plainMarkdown(title)} | ${detail.split('\n').map(plainMarkdown).join('<br>')} |`,
  );
  const summary = `**${report.holds === false ? 'Does not hold' : 'Holds'}.** ${plainMarkdown(report.text.split('\n', 1).join())}`;
  return [`# ${plainMarkdown(title)}`, '', summary, '', '| Status | Case | Detail |', '|---|---|---|', ...rows].join(
    '\n',
  );
}

export function junitOf(report: Report): string {
  const { title, cases } = suiteOf(report);
  // The library leaves an ampersand alone where it looks like the start of an entity.
  const plain = (text: string): string => printable(text).replaceAll('&', '&amp;');
  const count = (...statuses: Case['status'][]): number =>
    cases.filter(({ status }) => statuses.includes(status)).length;
  const totals = { name: plain(title), tests: cases.length, failures: count('fail', 'unknown'), errors: 0 };
  const suite = create({ version: '1.0', encoding: 'UTF-8', invalidCharReplacement: '\uFFFD' })
    .ele('testsuites', totals)
    .ele('testsuite', { ...totals, skipped: count('skipped') });
  for (const { title: name, status, detail } of cases) {
    const lines = detail.split('\n').map(plain);
    const element = suite.ele('testcase', { classname: totals.name, name: plain(name) });
    if (status === 'pass') element.ele('system-out').txt(lines.join('\n'));
    else if (status === 'skipped') element.ele('skipped', { message: lines.join(' ') });
    else element.ele('failure', { type: status, message: lines[0] }).txt(lines.join('\n'));
  }
  return suite.end({ prettyPrint: true });
}

function suiteOf({ suite, holds, text }: Report): NonNullable<Report['suite']> {
  return (
    suite ?? {
      title: 'cutover',
      cases: [{ title: 'The result', status: holds === false ? 'fail' : 'pass', detail: text }],
    }
  );
}
