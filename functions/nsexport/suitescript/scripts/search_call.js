/**
 * The limits of one call of the RESTlet, and the way that it refuses.
 *
 * @NApiVersion 2.1
 */
define(['N/runtime'], (runtime) => {
  // Running out of the 5,000 units or the 300 seconds cannot be caught.
  const RESERVED_UNITS = 100;
  const WORKING_MILLISECONDS = 45000;
  // NetSuite allows a reply 10 MB.
  const MAX_ROW_BYTES = 9000000;

  function refuse(name, message) {
    throw Object.assign(new Error(message), { name });
  }

  /** Returns a function that says whether the call should start no more work. */
  function startBudget() {
    const deadline = Date.now() + WORKING_MILLISECONDS;
    return () => runtime.getCurrentScript().getRemainingUsage() < RESERVED_UNITS || Date.now() > deadline;
  }

  // NetSuite may write a character that is not ASCII as a six-byte escape.
  function bytesOf(row) {
    const text = JSON.stringify(row);
    return text.length + 1 + 5 * text.replace(/[ -~]+/g, '').length;
  }

  /** Returns a function that gives those of its rows, from the first on, for which the reply still has room. */
  function startReply() {
    let room = MAX_ROW_BYTES;
    return (rows) => {
      const isEmpty = room === MAX_ROW_BYTES;
      const fitting = rows.filter((row) => (room -= bytesOf(row)) >= 0);
      if (isEmpty && fitting.length === 0 && rows.length > 0) {
        refuse('TOO_LARGE', 'One row is larger than a reply may be. Take columns out of the search.');
      }
      return fitting;
    };
  }

  return { refuse, startBudget, startReply };
});
