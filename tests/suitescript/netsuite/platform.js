// N/cache, N/log, N/runtime and N/task.
const { fail } = require('./errors');

const SHORTEST_TTL_SECONDS = 300;

function cacheModule(account, execution) {
  function getCache({ name, scope = 'PRIVATE' }) {
    const place = (key) => [scope === 'PRIVATE' ? execution.scriptId : scope, name, key].join('/');
    return {
      get({ key }) {
        execution.spend(1);
        const entry = account.cache.get(place(key));
        return entry && entry.until > account.now() ? entry.value : null;
      },
      put({ key, value, ttl = Infinity }) {
        execution.spend(1);
        if (ttl < SHORTEST_TTL_SECONDS) {
          fail('SSS_INVALID_TYPE_ARG', 'ttl');
        }
        account.cache.set(place(key), { value, until: account.now() + ttl * 1000 });
      },
      remove({ key }) {
        execution.spend(1);
        account.cache.delete(place(key));
      },
    };
  }

  return { Scope: { PRIVATE: 'PRIVATE', PROTECTED: 'PROTECTED', PUBLIC: 'PUBLIC' }, getCache };
}

function taskModule(account, execution) {
  function submit({ scriptId, deploymentId }) {
    execution.spend(20);
    if (account.project.scripts[scriptId]?.deployments[deploymentId]?.status !== 'NOTSCHEDULED') {
      fail('FAILED_TO_SUBMIT_JOB_REQUEST_1');
    }
    execution.queued.push(deploymentId);
  }

  return { TaskType: { SCHEDULED_SCRIPT: 'SCHEDULED_SCRIPT' }, create: (task) => ({ submit: () => submit(task) }) };
}

function platformModules(account, execution) {
  const writer = (level) => (entry) => execution.log.push(`${level} ${entry.details}`);
  return {
    'N/cache': cacheModule(account, execution),
    'N/log': { audit: writer('AUDIT'), error: writer('ERROR') },
    'N/runtime': {
      accountId: account.id,
      executionContext: execution.context,
      getCurrentUser: () => ({ getPreference: ({ name }) => (name === 'TIMEZONE' ? account.user.zone : null) }),
      getCurrentScript: () => ({ id: execution.scriptId, getRemainingUsage: () => execution.units }),
    },
    'N/task': taskModule(account, execution),
  };
}

module.exports = { platformModules };
