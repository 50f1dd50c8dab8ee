"""Reads Parquet by its specification, and checks that a file agrees with its own metadata."""

import ctypes
import ctypes.util
import io
import struct
import zlib
from pathlib import Path

BOOLEAN, INT64, DOUBLE, BYTE_ARRAY = 0, 2, 5, 6
PLAIN, DELTA_BINARY_PACKED, RLE_DICTIONARY = 0, 5, 8
FORMS = {BOOLEAN: "?", INT64: "<q", DOUBLE: "<d"}
ZSTD = ctypes.CDLL(ctypes.util.find_library("zstd"))


class Bytes(io.BytesIO):
    def uint(self, size):
        data = self.read(size)
        assert len(data) == size
        return int.from_bytes(data, "little")

    def varint(self):
        byte = self.uint(1)
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def zigzag(self):
        value = self.varint()
        return -(value + 1) // 2 if value % 2 else value // 2

    def thrift(self, kind=12):
        """A value of Thrift's compact protocol. A struct is a dict by field number."""
        if kind in (5, 6):
            return self.zigzag()
        if kind == 8:
            return self.read(self.varint())
        if kind == 9:
            count, kind = divmod(self.uint(1), 16)
            return [self.thrift(kind) for _ in range(self.varint() if count == 15 else count)]
        assert kind == 12
        fields, number = {}, 0
        while head := self.uint(1):
            number += head >> 4
            fields[number] = self.thrift(head & 15)
        return fields

    def packed(self, count, width):
        groups = [self.uint(width) for _ in range(0, count, 8)]
        return [group >> i * width & (1 << width) - 1 for group in groups for i in range(8)][:count]

    def hybrid(self, count, width):
        values = []
        while len(values) < count:
            length, is_packed = divmod(self.varint(), 2)
            values += (self.packed(length * 8, width) if is_packed
                       else [self.uint((width + 7) // 8)] * length)
        return values[:count]

    def deltas(self):
        block, miniblocks, count = self.varint(), self.varint(), self.varint()
        values = [self.zigzag()]
        while len(values) < count:
            least = self.zigzag()
            for width in self.read(miniblocks):
                for step in self.packed(block // miniblocks, width):
                    values.append((values[-1] + least + step + 2**63) % 2**64 - 2**63)
        return values[:count]

    def plain(self, count, kind):
        if kind == BOOLEAN:
            return list(map(bool, self.packed(count, 1)))
        if kind == BYTE_ARRAY:
            return [self.read(self.uint(4)).decode() for _ in range(count)]
        return [struct.unpack(FORMS[kind], self.read(8))[0] for _ in range(count)]


def read_page(file):
    header = file.thrift()
    packed, body = file.read(header[3]), ctypes.create_string_buffer(header[2])
    assert zlib.crc32(packed) == header[4] % 2**32
    assert ZSTD.ZSTD_decompress(body, ctypes.c_size_t(header[2]), packed,
                                ctypes.c_size_t(len(packed))) == header[2]
    return header, Bytes(body.raw)


def read_chunk(file, meta):
    kind, start, cells = meta[1], meta.get(11, meta[9]), []
    assert meta[4] == 6, "not zstd"
    file.seek(start)
    if 11 in meta:
        header, body = read_page(file)
        dictionary = body.plain(header[7][1], kind)
    assert file.tell() == meta[9]
    while len(cells) < meta[5]:
        header, body = read_page(file)
        levels = Bytes(body.read(body.uint(4))).hybrid(header[5][1], 1)
        encoding = header[5][2]
        assert encoding in meta[2]
        if encoding == RLE_DICTIONARY:
            values = [dictionary[i] for i in body.hybrid(sum(levels), body.uint(1))]
        else:
            values = body.plain(sum(levels), kind) if encoding == PLAIN else body.deltas()
        assert len(values) == sum(levels) and not body.read()
        values = iter(values)
        cells += [next(values) if level else None for level in levels]
    assert file.tell() - start == meta[7]
    check_statistics(meta[12], kind, cells)
    return cells


def check_statistics(statistics, kind, cells):
    values = [cell for cell in cells if cell is not None]
    assert statistics[3] == len(cells) - len(values)
    assert 5 in statistics or kind == BYTE_ARRAY or not values
    if 5 in statistics:
        bounds = [raw.decode() if kind == BYTE_ARRAY else struct.unpack(FORMS[kind], raw)[0]
                  for raw in (statistics[6], statistics[5])]
        assert bounds == [min(values), max(values)]


def read_footer(path):
    data = Path(path).read_bytes()
    assert data[:4] == data[-4:] == b"PAR1"
    footer = Bytes(data[-8 - int.from_bytes(data[-8:-4], "little"):-8])
    metadata = footer.thrift()
    assert not footer.read()
    return metadata


def read_rows(path):
    file, metadata, rows = Bytes(Path(path).read_bytes()), read_footer(path), []
    names = [element[4].decode() for element in metadata[2][1:]]
    for group in metadata[4]:
        columns = [read_chunk(file, chunk[3]) for chunk in group[1]]
        assert {len(column) for column in columns} == {group[3]}
        rows += [dict(zip(names, cells)) for cells in zip(*columns)]
    assert len(rows) == metadata[3]
    return rows
