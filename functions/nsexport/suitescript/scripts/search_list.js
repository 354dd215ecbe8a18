/**
 * The saved searches that the caller's role sees.
 *
 * @NApiVersion 2.1
 */
define(['N/search'], (search) => {
  const PAGE_SIZE = 1000;
  // Keeps the reply well under NetSuite's 10 MB.
  const MOST_PAGES = 20;

  function read(isSpent) {
    const columns = [{ name: 'id', sort: search.Sort.ASC }, { name: 'title' }, { name: 'recordtype' }].map((column) =>
      search.createColumn(column),
    );
    const paged = search.create({ type: 'savedsearch', filters: [], columns }).runPaged({ pageSize: PAGE_SIZE });
    const searches = [];
    for (let index = 0; index < Math.min(paged.count / PAGE_SIZE, MOST_PAGES) && !isSpent(); index += 1) {
      for (const result of paged.fetch({ index }).data) {
        const [id, title, type] = columns.map((column) => String(result.getValue(column) || ''));
        searches.push({ id: id || String(result.id), title, type });
      }
    }
    return { searches, has_more: searches.length < paged.count };
  }

  return { read };
});
