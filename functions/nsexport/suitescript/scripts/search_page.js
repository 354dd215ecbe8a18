/**
 * The action "page": whole records in the order of their ids.
 *
 * @NApiVersion 2.1
 */
define(['./search_call', './search_fetch', './search_rows'], (call, fetching, searchRows) => {
  // The most rows in a page, and the most pages in a run.
  const LARGEST_PAGE = 1000;
  const MOST_PAGES = 1000;

  /** The rows of one record, or of a summary, which have no id to page by. `from` is a `resume`. */
  function byIndex({ saved, criteria, rowOf, isSpent }, from) {
    const wanted = saved.isSummary ? criteria : { ...criteria, only: from.id };
    const paged = saved.run(wanted, LARGEST_PAGE);
    const { count } = paged;
    if (from.row > 0 && count !== from.count) {
      call.refuse('SHORT_RESULT', `The rows went from ${from.count} to ${count} while they were read. Try again.`);
    }
    if (count > LARGEST_PAGE * MOST_PAGES) {
      call.refuse('TOO_LARGE', `NetSuite cannot page through ${count} rows that share an id. Narrow the search.`);
    }
    const fitting = call.startReply();
    const rows = [];
    let { row } = from;
    for (let hasRoom = true; hasRoom && row < count; ) {
      const results = fetching.pageOfRun(paged, LARGEST_PAGE, Math.floor(row / LARGEST_PAGE)).slice(row % LARGEST_PAGE);
      if (!saved.isSummary) {
        fetching.checkBounds(results, wanted);
      }
      const taken = fitting(results.map(rowOf));
      rows.push(...taken);
      row += taken.length;
      hasRoom = taken.length === results.length && !isSpent();
    }
    return { total: count, rows, has_more: row < count, resume: row < count ? { id: from.id, row, count } : null };
  }

  function oneRecord(reading, from) {
    const reply = byIndex(reading, from);
    if (reply.rows.length === 0) {
      call.refuse('SHORT_RESULT', 'A record left the search while it was read. Try again.');
    }
    const { saved, criteria } = reading;
    return { ...reply, has_more: reply.has_more || saved.run({ ...criteria, after: from.id }, LARGEST_PAGE).count > 0 };
  }

  // Under a sort by something else first, the ids of one page may rise and still skip some that come later.
  function skipsIds({ saved, criteria }, lastId, rowsBefore) {
    return saved.hasOtherSorts && saved.run({ ...criteria, through: lastId - 1 }, LARGEST_PAGE).count !== rowsBefore;
  }

  /** Null if the page skips ids. */
  function fromStart(reading, { size, sample }) {
    const { saved, criteria, rowOf } = reading;
    const { total, results } = fetching.page(saved, criteria, size, 0);
    if (!saved.isSummary) {
      fetching.checkBounds(results, criteria);
    }
    const rows = call.startReply()(results.map(rowOf));
    if (sample || rows.length === total) {
      return { total, rows, has_more: rows.length < total, resume: null };
    }
    if (saved.isSummary) {
      return byIndex(reading, { id: null, row: 0 });
    }
    if (!fetching.isInOrder(saved, results)) {
      fetching.refuseOrder();
    }
    const ids = results.map(fetching.idOf);
    const unfinished = ids[Math.min(rows.length, ids.length - 1)];
    const whole = ids.indexOf(unfinished);
    if (skipsIds(reading, unfinished, whole)) {
      return null;
    }
    if (whole === 0) {
      return { ...oneRecord(reading, { id: unfinished, row: 0 }), total };
    }
    return { total, rows: rows.slice(0, whole), has_more: true, resume: null };
  }

  function resumed(reading, resume) {
    if (reading.saved.isSummary === Number.isInteger(resume.id)) {
      call.refuse('BAD_REQUEST', 'The request\'s "resume" belongs to another search.');
    }
    return reading.saved.isSummary ? byIndex(reading, resume) : oneRecord(reading, resume);
  }

  function read(saved, request, isSpent) {
    const reading = { saved, criteria: request.criteria, rowOf: searchRows.reader(saved, request), isSpent };
    const reply = request.resume
      ? resumed(reading, request.resume)
      : fetching.persist(() => fromStart(reading, request)) || fetching.refuseOrder();
    return { revision: saved.revision, ...reply };
  }

  return { read };
});
