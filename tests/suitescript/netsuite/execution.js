// One run of a script file: a fresh global scope with nothing of Node's, `define`, and NetSuite's limits.
const fs = require('node:fs');
const path = require('node:path');
const vm = require('node:vm');
const { cryptoModules } = require('./crypto');
const { fail } = require('./errors');
const { formatModule } = require('./format');
const { httpsModule } = require('./https');
const { platformModules } = require('./platform');
const { recordModule, searchModule } = require('./record');
const { savedSearchMembers } = require('./saved_search');

const LIMITS = {
  usereventscript: { units: 1000, seconds: 300, header: 'UserEventScript', entryPoint: 'afterSubmit' },
  scheduledscript: { units: 10000, seconds: 3600, header: 'ScheduledScript', entryPoint: 'execute' },
  restlet: { units: 5000, seconds: 300, header: 'Restlet', entryPoint: 'post' },
};

class Execution {
  log = [];
  posts = [];
  queued = [];
  // What the user would see. A script cannot undo it by catching it.
  error = null;
  #isDefining = true;
  #files = new Map();

  constructor(account, scriptId, context) {
    this.account = account;
    this.scriptId = scriptId;
    this.context = context;
    this.script = account.project.scripts[scriptId];
    this.limits = LIMITS[this.script.kind];
    this.units = Math.min(this.limits.units, account.mostUnits);
    this.modules = {
      ...cryptoModules(account),
      ...platformModules(account, this),
      'N/format': formatModule(account),
      'N/https': httpsModule(account, this),
      'N/record': recordModule(account, this),
      'N/search': { ...searchModule(account, this), ...savedSearchMembers(account, this) },
    };
    this.scope = vm.createContext({
      Date: class extends Date {
        static now = () => account.now();
        constructor(...parts) {
          super(...(parts.length > 0 ? parts : [account.now()]));
        }
      },
    });
  }

  spend(units) {
    this.units -= units;
    if (this.units < 0) {
      this.#abort('SSS_USAGE_LIMIT_EXCEEDED');
    }
  }

  run(argument) {
    const startedAt = this.account.now();
    try {
      if (!fs.readFileSync(this.script.file, 'utf8').includes(`@NScriptType ${this.limits.header}`)) {
        fail('SSS_INVALID_SCRIPT_TYPE');
      }
      const entryPoints = this.#load(this.script.file);
      this.#isDefining = false;
      this.returned = entryPoints[this.limits.entryPoint](argument);
    } catch (error) {
      this.error ??= `${error.name}: ${error.message}`;
    }
    if (this.account.now() - startedAt > this.limits.seconds * 1000) {
      this.error ??= 'SSS_TIME_LIMIT_EXCEEDED';
    }
    return { log: this.log, posts: this.posts, queued: this.queued, error: this.error };
  }

  #abort(name) {
    this.error ??= name;
    fail(name);
  }

  #load(file) {
    if (!this.#files.has(file)) {
      const resolve = (name) =>
        name.startsWith('N/') ? this.#api(name) : this.#load(path.join(path.dirname(file), `${name}.js`));
      this.scope.define = (names, factory) => this.#files.set(file, factory(...names.map(resolve)));
      vm.runInContext(fs.readFileSync(file, 'utf8'), this.scope, { filename: file });
    }
    return this.#files.get(file);
  }

  #api(name) {
    return new Proxy(this.modules[name] ?? fail('MODULE_DOES_NOT_EXIST', name), {
      get: (members, member) => {
        if (this.#isDefining) {
          this.#abort('SUITESCRIPT_API_UNAVAILABLE_IN_DEFINE');
        }
        this.account.obstruct(`${name}.${member}`);
        return members[member];
      },
    });
  }
}

module.exports = { Execution };
