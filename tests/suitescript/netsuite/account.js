// An account's records, and the saves and schedules that start its scripts.
const { fail } = require('./errors');
const { Execution } = require('./execution');
const { viewOf } = require('./view');

const ITEM_COLUMNS = { item: 'select', quantity: 'float', lineuniquekey: 'integer', inventorydetail: 'summary' };
const TRANSACTION = {
  isTransaction: true,
  fields: {
    _csrf: 'text',
    ccnumber: 'text',
    tranid: 'text',
    memo: 'textarea',
    total: 'currency',
    exchangerate: 'float',
    trandate: 'date',
    createddate: 'datetimetz',
    istaxable: 'checkbox',
    custbody_tags: 'multiselect',
    shippingaddress: 'summary',
  },
  sublists: { item: ITEM_COLUMNS },
};
const STANDARD_TYPES = {
  salesorder: TRANSACTION,
  purchaseorder: TRANSACTION,
  invoice: TRANSACTION,
  vendorpayment: TRANSACTION,
  address: { fields: { city: 'text' } },
  inventorydetail: { fields: { quantity: 'float' } },
};
const LARGEST_REPLY_BYTES = 10000000;
const NOTHING_RAN = { log: [], posts: [], queued: [], error: null };

class Account {
  id = '1234567';
  secrets = {};
  network = 'up';
  // Each "N/module.member" or "getValue FIELD" that throws, as it does for a role that lacks a permission.
  broken = [];
  millisecondsAhead = 0;
  millisecondsPerCell = 0;
  longTextCharacters = 100000;
  // The clock stands still here, unless it is null.
  stoppedAt = null;
  mostUnits = Infinity;
  user = { zone: 'America/Los_Angeles', dateFormat: 'M/D/YYYY', timeFormat: 'h:mm a', repeatedHour: 'wall' };
  searches = {};
  revealsTypes = true;
  ignoredFilters = [];
  // How many of the next fetches lose a row.
  shortFetches = 0;
  millisecondsPerFetch = 0;
  nextId = 1;
  records = new Map();
  cache = new Map();

  now = () => (this.stoppedAt ? Date.parse(this.stoppedAt) : Date.now()) + this.millisecondsAhead;

  elapse(milliseconds) {
    this.millisecondsAhead += milliseconds;
  }

  obstruct(action) {
    if (this.broken.includes(action)) {
      fail('INSUFFICIENT_PERMISSION', 'Not allowed on the record that says "confidential"');
    }
  }

  configure(settings) {
    Object.assign(this, settings);
  }

  deploy(project) {
    this.project = project;
    this.recordTypes = { ...structuredClone(STANDARD_TYPES), ...project.recordTypes };
    Object.assign(this.recordTypes.salesorder.fields, project.bodyFields);
  }

  all(type) {
    return [...this.records.values()].filter((stored) => stored.type === type);
  }

  find(type, id) {
    const stored = this.records.get(Number(id));
    return stored?.type === type ? stored : fail('RCRD_DSNT_EXIST');
  }

  insert(type, values) {
    const stored = { type, id: this.nextId++, values, sublists: {} };
    this.records.set(stored.id, stored);
    return stored;
  }

  /** A null `context` is a save that runs no script, such as one made by another user event. */
  save({ type, recordType, id, values, lines, context }) {
    const stored = id ? this.find(recordType, id) : this.insert(recordType, {});
    const before = id ? structuredClone(stored) : null;
    Object.assign(stored.values, values);
    stored.sublists.item = [...(stored.sublists.item ?? []), ...lines];
    const submitted = structuredClone(stored);
    for (const line of stored.sublists.item) {
      line.lineuniquekey ??= this.nextId++;
    }
    if (type === 'delete') {
      this.records.delete(stored.id);
    }
    const newRecord = this.#newRecord(type, submitted, values);
    const event = { type, oldRecord: before && viewOf(this, before), newRecord };
    const scriptId = this.#scriptWith(
      (each) => each.recordtype === recordType.toUpperCase() && each.executioncontext.split('|').includes(context),
      'RELEASED',
    );
    return { id: stored.id, ...(scriptId ? new Execution(this, scriptId, context).run(event) : NOTHING_RAN) };
  }

  runSchedule() {
    const scriptId = this.#scriptWith(() => true, 'SCHEDULED');
    return scriptId ? new Execution(this, scriptId, 'SCHEDULED').run({ type: 'scheduled' }) : NOTHING_RAN;
  }

  callRestlet(scriptId, deploymentId, body) {
    const { isdeployed, status } = this.project.scripts[scriptId]?.deployments[deploymentId] ?? {};
    if (isdeployed !== 'T' || status !== 'RELEASED') {
      return { error: 'SSS_INVALID_SCRIPTLET_ID' };
    }
    const execution = new Execution(this, scriptId, 'RESTLET');
    const { error } = execution.run(body);
    const isTooLarge = Buffer.byteLength(JSON.stringify(execution.returned ?? null)) > LARGEST_REPLY_BYTES;
    return { error: isTooLarge ? 'The reply is over 10 MB' : error, reply: execution.returned };
  }

  addFields(recordType, fields) {
    Object.assign(this.recordTypes[recordType].fields, fields);
  }

  #newRecord(type, submitted, edited) {
    // Oracle does not say what a delete's new record holds, so here it holds nothing.
    if (type === 'xedit' || type === 'delete') {
      return viewOf(this, { ...submitted, values: edited, sublists: {} }, { isPartial: true });
    }
    return viewOf(this, type === 'paybills' ? { ...submitted, sublists: {} } : submitted);
  }

  #scriptWith(fits, status) {
    const isLive = (each) => each.isdeployed === 'T' && each.status === status && fits(each);
    const { scripts } = this.project;
    return Object.keys(scripts).find((id) => Object.values(scripts[id].deployments).some(isLive));
  }
}

module.exports = { Account };
