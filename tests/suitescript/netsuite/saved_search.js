// search.load. A saved search is `{type, fields, rows, columns, filters, order}`: `fields` gives each field's type,
// and `order` lists the sorted fields by priority. The rows of a summary are stored as they come out.
const { fail } = require('./errors');
const { expressionTest } = require('./filters');
const { render, toMinutes, wallOf } = require('./format');
const { searchModule } = require('./record');

const MOST_PAGES = 1000;

const fieldOf = ({ join, name }) => (join ? `${join}.${name}` : name).toLowerCase();

function shown({ user }, value, type) {
  if (type === 'checkbox' || value === null || value === undefined) {
    return type === 'checkbox' ? Boolean(value) : '';
  }
  if (type === 'datetime') {
    return render(toMinutes(user), wallOf(user, Date.parse(value)));
  }
  return type === 'date' ? render(user.dateFormat, Date.parse(value)) : value;
}

function resultOf(account, { type, fields }, columns, row) {
  const known = (column) => (columns.includes(column) ? fieldOf(column) : fail('SSS_INVALID_SRCH_COL'));
  const isSummary = columns.some((column) => column.summary);
  return {
    id: isSummary ? undefined : String(row.internalid),
    recordType: isSummary ? undefined : (row.recordtype ?? type),
    getValue(column) {
      const value = shown(account, row[known(column)], fields[fieldOf(column)]);
      return value === '' && column.summary === 'GROUP' ? '- None -' : value;
    },
    getText: (column) => row[`${known(column)}:text`] ?? null,
  };
}

function matching(account, saved, { filterExpression }) {
  const signOf = (field) => (saved.columns.find((column) => fieldOf(column) === field).sort === 'DESC' ? -1 : 1);
  const order = (saved.order.length > 0 ? saved.order : [fieldOf(saved.columns[0])]).map((f) => [f, signOf(f)]);
  const compare = (a, b) => order.map(([f, sign]) => sign * ((a[f] > b[f]) - (a[f] < b[f]))).find(Boolean) ?? 0;
  return saved.rows.filter(expressionTest(account, saved.fields, filterExpression)).sort(compare);
}

function runPaged(account, execution, saved, search, { pageSize = 50 }) {
  execution.spend(5);
  if (pageSize < 5 || pageSize > 1000) {
    fail('SSS_INVALID_TYPE_ARG', 'pageSize');
  }
  const { columns } = search;
  for (const column of columns.filter((each) => !saved.fields[fieldOf(each)])) {
    fail('SSS_INVALID_SRCH_COL', `An invalid column: ${column.name}`);
  }
  const rows = matching(account, saved, search);
  function fetch({ index }) {
    execution.spend(5);
    account.elapse(account.millisecondsPerFetch);
    if (index < 0 || index >= Math.min(Math.ceil(rows.length / pageSize), MOST_PAGES)) {
      fail('INVALID_PAGE_RANGE');
    }
    const page = rows.slice(index * pageSize, (index + 1) * pageSize).slice(account.shortFetches-- > 0 ? 1 : 0);
    return { data: page.map((row) => resultOf(account, saved, columns, row)) };
  }
  return { count: rows.length, fetch };
}

function savedSearchMembers(account, execution) {
  function load({ id }) {
    execution.spend(5);
    const saved = account.searches[id] ?? fail('INVALID_SEARCH', 'That search or mass update does not exist.');
    const columnOf = (column) => {
      const members = { sort: 'NONE', ...column };
      const type = account.revealsTypes ? saved.fields[fieldOf(column)] : undefined;
      return Object.freeze({ ...members, toJSON: () => ({ ...members, type }) });
    };
    const search = {
      searchType: saved.type,
      columns: saved.columns.map(columnOf),
      filterExpression: structuredClone(saved.filters),
      settings: saved.settings ?? null,
      runPaged: (options) => runPaged(account, execution, saved, search, options),
    };
    return search;
  }

  function create(options) {
    if (options.type !== 'savedsearch') {
      return searchModule(account, execution).create(options);
    }
    const rows = Object.entries(account.searches).map(([id, { title, type }]) => ({ id, title, recordtype: type }));
    const fields = { id: 'text', title: 'text', recordtype: 'text' };
    const saved = { type: options.type, fields, rows, columns: options.columns, order: [] };
    const search = { columns: options.columns, filterExpression: options.filters };
    return { runPaged: (paging) => runPaged(account, execution, saved, search, paging) };
  }

  return { load, create };
}

module.exports = { savedSearchMembers };
