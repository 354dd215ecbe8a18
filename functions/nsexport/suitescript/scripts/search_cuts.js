/**
 * The action "cuts": the ids at which to split a search into partitions of about the same number of rows.
 *
 * @NApiVersion 2.1
 */
define(['./search_fetch'], (fetching) => {
  // A run has 1,000 pages at most, so each cut is found by a run that starts at the one before.
  const MOST_PAGES = 1000;

  function find(saved, { criteria, size, pages_each: pagesEach }, isSpent) {
    const pages = Math.min(pagesEach, MOST_PAGES);
    const cuts = [];
    let rest = criteria;
    do {
      const { total, results } = fetching.page(saved, rest, size, pages - 1);
      fetching.checkBounds(results, rest);
      if (total > size && !fetching.isInOrder(saved, results)) {
        fetching.refuseOrder();
      }
      if (total <= size * pages) {
        return { cuts, has_more: false };
      }
      rest = { ...criteria, after: fetching.idOf(results[results.length - 1]) };
      cuts.push(rest.after);
    } while (!isSpent());
    return { cuts, has_more: true };
  }

  return { find };
});
