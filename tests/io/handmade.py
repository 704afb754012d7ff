"""Files put together byte by byte, as no sound writer would make them."""

import json


def contents(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def tensor_field(dtype="F32", shape=(1,), start=0, stop=4):
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, stop]}
