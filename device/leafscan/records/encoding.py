"""JSON as the log and the exports write it."""

import msgspec

ENCODER = msgspec.json.Encoder(enc_hook=lambda number: number.item())  # numpy's scalars
