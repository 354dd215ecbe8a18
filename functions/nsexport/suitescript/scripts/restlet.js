/**
 * Runs a saved search under the caller's role, and writes nothing. A RESTlet cannot choose its HTTP status, so every
 * reply says whether it is `ok`.
 *
 * @NApiVersion 2.1
 * @NScriptType Restlet
 */
define(
  [
    'N/runtime',
    './search_call',
    './search_cuts',
    './search_dates',
    './search_list',
    './search_page',
    './search_request',
    './search_saved',
  ],
  (runtime, call, cuts, dates, listing, page, requests, savedSearches) => {
    const VERSION = 1;

    function describe(saved) {
      return {
        now: dates.utcText(Date.now()),
        zone: runtime.getCurrentUser().getPreference({ name: 'TIMEZONE' }) || null,
        search_type: saved.type,
        revision: saved.revision,
        is_summary: saved.isSummary,
        sorted_by_id: saved.isSortedById,
        columns: saved.columns.map(savedSearches.describeColumn),
      };
    }

    const ACTIONS = { describe, page: page.read, cuts: cuts.find };

    function answer(body) {
      const isSpent = call.startBudget();
      if (!body || body.version !== VERSION) {
        call.refuse(
          'VERSION_MISMATCH',
          `The RESTlet speaks version ${VERSION}, and the caller does not. Deploy what nsexport suitescript writes.`,
        );
      }
      if (body.action === 'list') {
        return listing.read(isSpent);
      }
      const request = requests.parse(body);
      return ACTIONS[request.action](savedSearches.load(request), request, isSpent);
    }

    function post(body) {
      try {
        return { ok: true, version: VERSION, ...answer(body) };
      } catch (error) {
        return { ok: false, version: VERSION, code: error.name || 'UNEXPECTED_ERROR', message: String(error.message) };
      }
    }

    return { post };
  },
);
