/**
 * Checks a request, as NetSuite may ignore a filter whose value has the wrong type.
 *
 * @NApiVersion 2.1
 */
define(['./search_call'], (call) => {
  const isAbsent = (value) => value === undefined || value === null;
  const optional = (isValid) => (value) => isAbsent(value) || isValid(value);
  const matching = (pattern) => (value) => typeof value === 'string' && pattern.test(value);
  const between = (least, most) => (value) => Number.isSafeInteger(value) && value >= least && value <= most;
  const isObject = (value) => typeof value === 'object' && !Array.isArray(value);
  const isFlag = (value) => typeof value === 'boolean';
  const isName = matching(/^\w+$/);
  const isInstant = (value) => matching(/^\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)$/)(value) && !isNaN(Date.parse(value));
  const isDateColumn = ([index, kind]) => /^\d+$/.test(index) && ['date', 'timestamp'].includes(kind);

  const PAGED = { criteria: optional(isObject), size: between(5, 1000) };
  const MEMBERS = {
    describe: {},
    page: {
      ...PAGED,
      stamp_column: optional(isName),
      dates: optional((dates) => isObject(dates) && Object.entries(dates).every(isDateColumn)),
      sample: optional(isFlag),
      resume: optional(({ id, row, count }) => optional(Number.isSafeInteger)(id) && between(1, count)(row)),
    },
    cuts: { ...PAGED, pages_each: between(1, Infinity) },
  };
  const CRITERIA = {
    after: optional(Number.isSafeInteger),
    through: optional(Number.isSafeInteger),
    stamp_filter: optional(isName),
    from: optional(isInstant),
    to: optional(isInstant),
    or_unstamped: optional(isFlag),
    unticked: optional(isName),
  };
  const COMMON = { action: (action) => Object.keys(MEMBERS).includes(action), search: isName, type: optional(isName) };

  /** The members that `rules` names, with null for each that is absent. */
  function checked(given, rules) {
    const members = Object.entries(rules).map(([name, isValid]) => {
      if (!isValid(given[name])) {
        call.refuse('BAD_REQUEST', `The request's "${name}" is missing or wrong.`);
      }
      return [name, isAbsent(given[name]) ? null : given[name]];
    });
    return Object.fromEntries(members);
  }

  function parse(body) {
    const request = { ...checked(body, COMMON), ...checked(body, MEMBERS[body.action]) };
    const criteria = checked(request.criteria || {}, CRITERIA);
    if ((criteria.from || criteria.to) && !criteria.stamp_filter) {
      call.refuse('BAD_REQUEST', 'The request has "from" or "to", and no "stamp_filter".');
    }
    return { ...request, criteria };
  }

  return { parse };
});
