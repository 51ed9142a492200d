// SQL expressions for generated rows. They repeat from run to run because each data script calls `setseed` first.

export const countries = ['BR', 'DE', 'ES', 'FR', 'GB', 'NL', 'PT', 'US'];

/** Both ends are included. */
export function between(low: number, high: number): string {
  return `(${low} + floor(random() * ${high - low + 1})::int)`;
}

/** Repeat a choice to make it more likely. */
export function oneOf(choices: readonly string[]): string {
  return `(array['${choices.join("', '")}'])[${between(1, choices.length)}]`;
}

/** The `n`th of `total` moments, in order, spread through a year. */
export function momentIn(year: number, total: number): string {
  return `timestamptz '${year}-01-01 00:00+00' + (n - random()) / ${total} * interval '365 days'`;
}

export const companyName = [
  oneOf(['Amber', 'Basalt', 'Cobalt', 'Delta', 'Granite', 'Harbour', 'Juniper', 'Meridian', 'Quartz', 'Summit']),
  oneOf(['Bakery', 'Clinics', 'Foods', 'Freight', 'Hotels', 'Labs', 'Print', 'Robotics', 'Studios', 'Textiles']),
  oneOf(['BV', 'Co', 'GmbH', 'Group', 'Ltd', 'SA']),
].join(" || ' ' || ");
