"""The token that a page opened to a network asks for, and its QR code."""

import os
import secrets
from pathlib import Path

from leafscan.files import replacing


def page_token(data: Path, renew: bool = False) -> str:
    path = data / "page-token"
    if renew or not path.exists() or not path.read_text().strip():
        data.mkdir(parents=True, exist_ok=True)
        with replacing(path) as stream:
            if os.geteuid() == 0:  # made under sudo, it must still be the daemon's to read
                os.fchown(stream.fileno(), data.stat().st_uid, -1)
            os.fchmod(stream.fileno(), 0o600)
            stream.write(secrets.token_urlsafe(24).encode())
    return path.read_text().strip()


def qr_for_terminal(text: str) -> str:
    """Black on white whatever the terminal's colours, two rows of modules a line."""
    import numpy as np
    import zxingcpp

    barcode = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode)
    dark = np.asarray(zxingcpp.write_barcode_to_image(barcode)) < 128
    dark = np.pad(dark, ((0, len(dark) % 2), (0, 0)))
    blocks = np.array(list(" ▀▄█"))[dark[::2] + 2 * dark[1::2]]
    return "\n".join(f"\x1b[30;107m{''.join(line)}\x1b[0m" for line in blocks)
