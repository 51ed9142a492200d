import { unescape as unescapeUrl } from 'node:querystring';
import { UriTemplate } from '@modelcontextprotocol/server';
import type { Offer } from './offer.ts';

export function fits(template: string, uri: string): boolean {
  try {
    return new UriTemplate(template).match(uri) !== null;
  } catch {
    return false;
  }
}

/**
 * What a server may take a URI to mean: as it is written, parsed, or decoded and then parsed. Parsing resolves `..`.
 * Each reading comes with all that a filter may know it by, which includes the templates that it fits.
 */
export function readingsOf(uri: string, { resourceTemplates }: Offer): string[][] {
  const decoded = unescapeUrl(uri);
  // Without a dot segment, an escaped slash is just part of one name.
  const parsed = [uri, ...(/[/\\]\.\.?([/\\]|$)/.test(decoded) ? [decoded] : [])].flatMap(
    (one) => URL.parse(one)?.href ?? [],
  );
  const templates = resourceTemplates.map(({ uriTemplate }) => uriTemplate);
  return [...new Set([uri, ...parsed])].map((reading) => [
    reading,
    unescapeUrl(reading),
    ...templates.filter((template) => fits(template, reading)),
  ]);
}
