import { readdirSync, readFileSync } from 'node:fs';

/** From /proc, so Linux only. `VmRSS` is the memory now, and `VmHWM` its peak. */
export function megabytesOf(pid: unknown, field: 'VmRSS' | 'VmHWM'): number {
  const [, kilobytes] = new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? [];
  return Math.round(Number(kilobytes) / 1024);
}

export function descriptorsOf(pid: unknown): number {
  return readdirSync(`/proc/${pid}/fd`).length;
}

/** User and system time, of all its threads. Linux counts it in hundredths of a second. */
export function cpuSecondsOf(pid: unknown): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}
