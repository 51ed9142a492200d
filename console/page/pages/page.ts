import type { FunctionComponent } from 'preact';
import type { Session, ShimSummary } from '../../api/session.ts';

export interface PageProps {
  session: Session;
}

export interface ShimProps extends PageProps {
  shim: ShimSummary;
}

/** A page with a `ShimView` is about one legacy server, which the shell lets the operator choose. */
export type Page = {
  path: string;
  title: string;
  summary: string;
  /** A path to stroke, 24 units square. */
  icon: string;
} & ({ View: FunctionComponent<PageProps> } | { ShimView: FunctionComponent<ShimProps> });

export function linkTo(page: string, shim?: string): string {
  return `#${new URLSearchParams({ page, ...(shim && { shim }) })}`;
}
