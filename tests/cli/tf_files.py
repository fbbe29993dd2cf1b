"""TensorFlow's records, events and checkpoints, handled without TensorFlow and without the product."""

import io
import re
import struct
from collections import defaultdict

import numpy as np


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number, payload):
    return _varint(number << 3 | 2) + _varint(len(payload)) + payload


def _feature(values):
    if not values:
        return b""
    if isinstance(values[0], bytes):
        return _field(1, b"".join(_field(1, value) for value in values))
    if isinstance(values[0], float):
        return _field(2, _field(1, struct.pack(f"<{len(values)}f", *values)))
    return _field(3, _field(1, b"".join(_varint(value % 2**64) for value in values)))


def _crc_of_byte(value):
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def _with_checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_TABLE[(crc ^ byte) & 255] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def to_record(example):
    """One framed record, from a dict of lists of bytes, floats or integers."""
    entries = (_field(1, key.encode()) + _field(2, _feature(values)) for key, values in example.items())
    payload = _field(1, b"".join(_field(1, entry) for entry in entries))
    return _with_checksum(struct.pack("<Q", len(payload))) + _with_checksum(payload)


def write_records(path, examples):
    path.write_bytes(b"".join(map(to_record, examples)))


def _read_varint(stream):
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte & 127 | _read_varint(stream) << 7


def _fields(message):
    """A protobuf message's last value for each field number."""
    stream, fields = io.BytesIO(message), {}
    while stream.tell() < len(message):
        number, kind = divmod(_read_varint(stream), 8)
        if kind == 0:
            fields[number] = _read_varint(stream)
        else:
            fields[number] = stream.read(_read_varint(stream) if kind == 2 else {1: 8, 5: 4}[kind])
    return fields


def read_events(folder):
    """{tag: {step: value}}; the value of a picture is its PNG file."""
    series = defaultdict(dict)
    for path in sorted(folder.glob("*tfevents*")):
        stream = io.BytesIO(path.read_bytes())
        while header := stream.read(12):
            event = _fields(stream.read(struct.unpack_from("<Q", header)[0] + 4)[:-4])
            if 5 in event:
                value = _fields(_fields(event[5])[1])
                tensor = _fields(value[8])
                content = tensor.get(8) or struct.unpack("<f", tensor.get(5) or tensor[4])[0]
                series[value[1].decode()][event.get(2, 0)] = content
    return dict(series)


def _table_block(table, handle):
    stream = io.BytesIO(handle)
    offset, size = _read_varint(stream), _read_varint(stream)
    block = table[offset : offset + size]
    end = size - 4 * (1 + struct.unpack("<I", block[-4:])[0])
    stream, key = io.BytesIO(block), b""
    while stream.tell() < end:
        shared, added, length = (_read_varint(stream) for _ in range(3))
        key = key[:shared] + stream.read(added)
        yield key.decode(), stream.read(length)


def latest_checkpoint(model_dir):
    return model_dir / re.search(r'"(.*)"', (model_dir / "checkpoint").read_text())[1]


def read_checkpoint(prefix):
    """The flat numeric tensors by path, less the count of saves."""
    table = prefix.with_suffix(".index").read_bytes()
    data = prefix.with_suffix(".data-00000-of-00001").read_bytes()
    footer = io.BytesIO(table[-48:])
    _read_varint(footer), _read_varint(footer)
    tensors = {}
    for _, handle in _table_block(table, footer.read()):
        for key, value in _table_block(table, handle):
            entry = _fields(value)
            if key and (dtype := {1: "<f4", 9: "<i8"}.get(entry[1])):
                start = entry.get(4, 0)
                path = key.removesuffix("/.ATTRIBUTES/VARIABLE_VALUE")
                tensors[path] = np.frombuffer(data[start : start + entry[5]], dtype)
    tensors.pop("save_counter", None)
    return tensors


def differing(tensors, others):
    """The paths of the tensors that are not the same, bit for bit."""
    assert tensors.keys() == others.keys()
    return {path for path in tensors if tensors[path].tobytes() != others[path].tobytes()}
