"""The tables as an engine would read them, from the catalog's pointer down, and the promises that they keep."""

import io
import json

from pyiceberg.io import FileIO
from pyiceberg.manifest import read_manifest_list

from tests.fault_simulation.published import rows_in


class _Bucket(FileIO):
    def __init__(self, content_of):
        self._content_of = content_of

    def new_input(self, location):
        return type("Input", (), {"location": location, "open": lambda *_: io.BytesIO(self._content_of(location))})()

    new_output = delete = None


class Tables:
    def __init__(self, files, require):
        self._files, self._require = files, require
        # These are by table: its rows, the runs that have a snapshot, and the files of each live snapshot.
        self.rows, self._runs, self._needed = {}, {}, {}

    def see_swap(self, name, location):
        metadata = json.loads(self._content_of(location, name))
        known, self._needed[name] = self._needed.get(name, {}), {}
        for snapshot in metadata["snapshots"]:
            id, run = snapshot["snapshot-id"], snapshot["summary"]["nsexport.run"]
            self._needed[name][id] = known.get(id) or self._read(name, snapshot)
            if id not in known:
                earlier = self._runs.setdefault(name, [])
                self._require(all(one < run for one in earlier), 2, f"the table {name} took {run} after {earlier[-1:]}")
                earlier.append(run)
        self._needed[name]["metadata"] = {self._key_of(location, name)}

    def see_deletion(self, keys):
        for name, snapshots in self._needed.items():
            lost = set(keys).intersection(set().union(*snapshots.values()))
            self._require(not lost, 2, f"a snapshot of the table {name} needs the deleted {lost}")

    def _read(self, name, snapshot):
        """Notes the snapshot's rows, and returns all of its files."""
        bucket, locations = _Bucket(lambda location: self._content_of(location, name)), [snapshot["manifest-list"]]
        self.rows[name] = []
        for manifest in read_manifest_list(bucket.new_input(snapshot["manifest-list"])):
            locations.append(manifest.manifest_path)
            for entry in manifest.fetch_manifest_entry(bucket):
                locations.append(path := entry.data_file.file_path)
                self.rows[name] += rows_in(path, self._content_of(path, name))
        keys = [row["_key"] for row in self.rows[name]]
        self._require(len(set(keys)) == len(keys), 2, f"the table {name} holds a key twice")
        return {self._key_of(location, name) for location in locations}

    def _key_of(self, location, name):
        return f"{name}/table/{location.rpartition(f'/{name}/table/')[2]}"

    def _content_of(self, location, name):
        key = self._key_of(location, name)
        self._require(key in self._files, 2, f"the table {name} names the missing {key}")
        return self._files[key]
