/**
 * Posts the outbox's messages again, each under its first id and with a new signature.
 *
 * @NApiVersion 2.1
 * @NScriptType ScheduledScript
 */
define(
  ['N/log', 'N/runtime', 'N/task', './outbox', './settings', './signature', './webhook'],
  (log, runtime, task, outbox, settings, signature, webhook) => {
    // A run gets 10,000 units and an hour.
    const RESERVED_UNITS = 100;
    const RUN_MILLISECONDS = 45 * 60000;
    // One failure may be the fault of its message. This many in a row are an outage.
    const FAILURES_IN_A_ROW = 3;
    const MINUTES_AFTER_REFUSAL = 60;

    function resend(id) {
      const message = outbox.open(id);
      if (!message) {
        log.error({ title: 'nsexport', details: `Outbox entry ${id} has a wrong seal, and is not sent` });
        outbox.postpone(id, 'wrong seal', MINUTES_AFTER_REFUSAL);
        return {};
      }
      const result = webhook.post(message);
      if (result.isAccepted) {
        outbox.remove(id);
      } else {
        outbox.postpone(id, result.answer, result.isOutage ? 1 : MINUTES_AFTER_REFUSAL);
      }
      return result;
    }

    function tryResending(id) {
      try {
        return resend(id);
      } catch (error) {
        // The script's other deployment may have sent the entry just now.
        if (error.name !== 'RCRD_DSNT_EXIST') {
          log.error({ title: 'nsexport', details: `Outbox entry ${id} failed: ${error.name}` });
        }
        return {};
      }
    }

    // NetSuite starts only an unscheduled deployment on demand, and refuses while another script has it running.
    function carryOn() {
      const scriptId = runtime.getCurrentScript().id;
      try {
        task.create({ taskType: task.TaskType.SCHEDULED_SCRIPT, scriptId, deploymentId: settings.catch_up }).submit();
      } catch (error) {
        log.audit({ title: 'nsexport', details: `The rest of the outbox waits for the next run: ${error.name}` });
      }
    }

    function drain() {
      const deadline = Date.now() + RUN_MILLISECONDS;
      let sent = 0;
      let failures = 0;
      for (const id of outbox.due()) {
        if (runtime.getCurrentScript().getRemainingUsage() < RESERVED_UNITS || Date.now() > deadline) {
          return { sent, hasMore: true };
        }
        const { isAccepted, isOutage } = tryResending(id);
        sent += isAccepted ? 1 : 0;
        failures = isOutage ? failures + 1 : 0;
        if (failures === FAILURES_IN_A_ROW) {
          return { sent, isOutage: true };
        }
      }
      return { sent };
    }

    function execute() {
      const { sent, hasMore, isOutage } = drain();
      if (sent > 0 && !isOutage) {
        webhook.endOutage();
        if (hasMore) {
          carryOn();
        }
      }
      // An unusable secret fails the run, and NetSuite then emails the script's owner, before an outage needs it.
      for (const secret of Object.values(settings.secrets)) {
        signature.sign(secret, 'check');
      }
    }

    return { execute };
  },
);
