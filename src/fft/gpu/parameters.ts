/** Groups of kernel parameters that occur twice, such as those of the input and of the output. */

export type Prefixed<Prefix extends string, Group> = {
  [Name in keyof Group & string as `${Prefix}_${Name}`]: Group[Name];
};

export type Unprefixed<Prefix extends string, All> = {
  [Name in keyof All as Name extends `${Prefix}_${infer Rest}` ? Rest : never]: All[Name];
};

export function prefixed<Prefix extends string, Group extends object>(
  prefix: Prefix,
  group: Group,
): Prefixed<Prefix, Group> {
  const entries = Object.entries(group).map(([name, value]) => [
    `${prefix}_${name}`,
    value as unknown,
  ]);
  return Object.fromEntries(entries) as Prefixed<Prefix, Group>;
}

export function unprefixed<Prefix extends string, All extends object>(
  prefix: Prefix,
  all: All,
): Unprefixed<Prefix, All> {
  const entries = Object.entries(all)
    .filter(([name]) => name.startsWith(`${prefix}_`))
    .map(([name, value]) => [name.slice(prefix.length + 1), value as unknown]);
  return Object.fromEntries(entries) as Unprefixed<Prefix, All>;
}
