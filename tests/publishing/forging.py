"""Editing an evidence pack as a forger would, who also mends its checksums, its digests and its cards."""

import io
import json
import zipfile

import pandas as pd
import pyarrow.parquet as pq

from tertium.audit.publishing.digests import column_digests
from tertium.core.schema import LazyFrames, to_pandas
from tertium.evidence.pack import PACKED, Manifest, Pack, card_files, read_pack
from tertium.evidence.recomputing import recomputed_tables
from tertium.store.packs import checksums, table_file


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def all_text(path):
    return "".join(
        pd.read_parquet(io.BytesIO(data)).to_csv() if name.endswith(".parquet") else data.decode()
        for name, data in contents(path).items()
    )


class Forgery:
    def __init__(self, path):
        self.files, self.stored = contents(path), dict(read_pack(path).stored)
        self.manifest = json.loads(self.files.pop("manifest.json"))
        self.card = self.manifest["card"]

    @property
    def pack(self):
        return Pack(Manifest(**self.manifest), self.files, self.stored)

    def table(self, name, change, *, mends_digests=True):
        self.stored[name] = PACKED[name].arrow(change(to_pandas(self.pack.table(name))))
        pq.write_table(self.stored[name], sink := io.BytesIO())
        self.files[table_file(name)] = sink.getvalue()
        if mends_digests and "digests" in self.card:
            self.card["digests"][name] = column_digests(PACKED[name], self.stored[name])
        return self

    def set(self, name, where, **values):
        def change(frame):
            rows = frame.eval(where).fillna(False).astype(bool)
            assert rows.any()
            return frame.assign(**{column: frame[column].mask(rows, value) for column, value in values.items()})

        return self.table(name, change)

    def drop(self, name, where):
        return self.table(name, lambda frame: frame.query(f"not ({where})"))

    def replace(self, name, old, new):
        assert old.encode() in self.files[name]
        return self.add(name, self.files[name].decode().replace(old, new, 1))

    def inputs(self, old, new):
        return self.table("provenance", lambda frame: frame.assign(inputs=frame["inputs"].str.replace(old, new)))

    def add(self, name, text):
        self.files[name] = text.encode()
        return self

    def remove(self, start):
        self.files = {name: data for name, data in self.files.items() if not name.startswith(start)}
        return self

    def settings(self, **values):
        self.card |= values
        return self

    def recompute(self):
        """Make the results follow from the edited scores."""
        for name, frame in recomputed_tables(self.pack, LazyFrames(self.pack.table))[0].items():
            self.table(name, lambda _, frame=frame: frame)
        return self

    def rewrite_cards(self):
        for name, text in card_files(LazyFrames(self.pack.table), self.pack.manifest.card).items():
            self.add(name, text)
        return self

    def write(self, path, *, mends_checksums=True):
        manifest = self.manifest | ({"sha256": checksums(self.files)} if mends_checksums else {})
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in {"manifest.json": json.dumps(manifest), **self.files}.items():
                archive.writestr(name, data)
        return path
