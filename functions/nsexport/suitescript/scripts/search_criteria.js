/**
 * A request's criteria as a filter expression.
 *
 * @NApiVersion 2.1
 */
define(['./search_dates'], (dates) => {
  const allOf = (terms) => terms.filter(Boolean).flatMap((term, index) => (index > 0 ? ['and', term] : [term]));

  function period({ stamp_filter: field, from, to, or_unstamped: orUnstamped }) {
    const within = allOf([
      from && [field, 'onorafter', dates.bound(from, -1)],
      to && [field, 'onorbefore', dates.bound(to, 1)],
    ]);
    if (within.length === 0) {
      return null;
    }
    return orUnstamped ? [within, 'or', [field, 'isempty', '']] : within;
  }

  /** `only` is the id of one record. */
  function expression(criteria) {
    const idTerm = (operator, id) => Number.isInteger(id) && ['internalidnumber', operator, String(id)];
    return allOf([
      idTerm('greaterthan', criteria.after),
      idTerm('lessthanorequalto', criteria.through),
      idTerm('equalto', criteria.only),
      period(criteria),
      // To a search, a box that was never set is false.
      criteria.unticked && [criteria.unticked, 'is', 'F'],
    ]);
  }

  return { expression };
});
