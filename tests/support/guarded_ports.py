"""Backends in memory, which ask a function's role for all that their counterparts on AWS would."""

from dataclasses import replace

_QUEUES = {
    "queue": "NsexportQueueUrl",
    "deliver_queue": "NsexportDeliverQueueUrl",
    "merge_queue": "NsexportMergeQueueUrl",
}


def guarded_backends(backends, role):
    def read_loader_secret(name, secret_id):
        role.read_loader_secret(secret_id)
        return backends.read_loader_secret(name, secret_id)

    names = ("table", "queue", "deliver_queue", "blobs", "bus", "topic", "connection", "tables", "merge_queue")
    ports = {name: _Guarded(name, getattr(backends, name), role) for name in names if getattr(backends, name)}
    if not backends.config.listeners:
        ports["deliver_queue"] = ports["queue"]
    return replace(backends, read_loader_secret=read_loader_secret, **ports)


def guarded_signing_secrets(secrets, role):
    def read(recheck):
        role.read_secret("NsexportWebhookSecret")
        return secrets

    return read


class _Guarded:
    def __init__(self, name, backend, role):
        self._name, self._backend, self._role = name, backend, role

    def __getattr__(self, method):
        def call(*args, **kwargs):
            _ask(self._role, self._name, method, args)
            try:
                return getattr(self._backend, method)(*args, **kwargs)
            except FileNotFoundError:
                self._role.miss_file(args[0])
                raise

        return call


def _ask(role, port, method, args):
    match port, method:
        case "table", "get" | "query" | "delete":
            role.use_table({"get": "GetItem", "query": "Query", "delete": "DeleteItem"}[method], args[0])
        case "table", "put":
            role.use_table("PutItem", args[0].partition)
        case _, "send":
            role.send(_QUEUES[port])
        case "tables", "find" | "swap":
            _ask_for_catalog(role, method, args)
        case "bus", "put":
            role.use_bus("DescribeEventBus")
            role.use_bus("PutEvents")
        case "topic", "publish":
            role.alert()
        case "connection", "client" | "fingerprint" | "certificate_expiry":
            role.read_secret("NsexportSecret")
        case "blobs", _:
            _ask_for_files(role, method, args)
        case _:
            _unknown(role, f"{port}.{method}")


def _ask_for_catalog(role, method, args):
    role.use_table_catalog("GetTable", args[0])
    role.use_table_catalog("GetDatabase")
    if method == "swap":
        role.use_table_catalog("UpdateTable" if args[1] else "CreateTable", args[0])


def _ask_for_files(role, method, args):
    match method:
        case "open":
            role.read_file(args[0])
        case "put":
            role.write_file(args[0])
        case "copy":
            role.read_file(args[0])
            role.write_file(args[1])
        case "keys":
            role.list_files(args[0])
        case "delete":
            for key in args[0]:
                role.delete_file(key)
        case "url":
            pass
        case _:
            _unknown(role, f"blobs.{method}")


def _unknown(role, call):
    role.require(call, "its backend", why=", a call that tests/support/guarded_ports.py has to be taught")
