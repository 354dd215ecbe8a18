// A filter expression as a test of a row. `and` binds tighter than `or`.
const { fail } = require('./errors');
const { instantOf, read, toMinutes, wallOf } = require('./format');

const isEmpty = (value) => value === null || value === undefined || value === '';
const COMPARISONS = {
  equalto: (a, b) => a === b,
  greaterthan: (a, b) => a > b,
  lessthanorequalto: (a, b) => a <= b,
  onorafter: (a, b) => a >= b,
  // The strictest reading: the seconds of the last minute are left out.
  onorbefore: (a, b) => a <= b,
};

/** Oracle does not say whether clock readings are compared, or instants. `repeatedHour` "wall" means the first. */
function stampTest(user, compare, text) {
  const wall = read(toMinutes(user), text);
  if (Number.isNaN(wall)) {
    fail('INVALID_FLD_VALUE', `Not a date in the format ${toMinutes(user)}`);
  }
  const instant = instantOf(user, wall);
  return (value) =>
    user.repeatedHour === 'wall' ? compare(wallOf(user, Date.parse(value)), wall) : compare(Date.parse(value), instant);
}

function termTest(account, fields, [name, operator, operand]) {
  if (account.ignoredFilters.includes(name)) {
    return () => true;
  }
  const field = name === 'internalidnumber' ? 'internalid' : name;
  const type = fields[field] ?? fail('SSS_INVALID_SRCH_FILTER', `An invalid search filter: ${name}`);
  if (operator === 'is') {
    return (row) => (type === 'checkbox' ? (row[field] ? 'T' : 'F') : row[field]) === operand;
  }
  if (operator === 'isempty' && type !== 'checkbox') {
    return (row) => isEmpty(row[field]);
  }
  const compare = COMPARISONS[operator];
  if (!compare || name === 'internalid' || operator.startsWith('onor') !== (type === 'datetime')) {
    fail('SSS_INVALID_SRCH_OPERATOR', name);
  }
  const fits =
    type === 'datetime' ? stampTest(account.user, compare, operand) : (cell) => compare(Number(cell), Number(operand));
  return (row) => !isEmpty(row[field]) && fits(row[field]);
}

function expressionTest(account, fields, expression) {
  if (typeof expression[0] === 'string') {
    return termTest(account, fields, expression);
  }
  const alternatives = [[]];
  expression.forEach((member, index) => {
    const isValid = index % 2 ? ['and', 'or'].includes(member) && index + 1 < expression.length : member?.length > 0;
    if (!isValid) {
      fail('SSS_INVALID_SRCH_FILTER_EXPR');
    } else if (member === 'or') {
      alternatives.push([]);
    } else if (member !== 'and') {
      alternatives.at(-1).push(expressionTest(account, fields, member));
    }
  });
  return (row) => alternatives.some((tests) => tests.every((test) => test(row)));
}

module.exports = { expressionTest };
