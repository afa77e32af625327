"""Show the address of the phone page, with its token, as a QR code."""

import argparse

from leafscan.cli._shared import add_data, say
from leafscan.cli.run import add_config

HOTSPOT = "10.42.0.1"  # NetworkManager's address on a hotspot that it makes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_data(parser)
    parser.add_argument(
        "--address", metavar="HOST", help=f"the Pi, as the phone sees it (default: {HOTSPOT})"
    )
    parser.add_argument("--renew", action="store_true", help="lock out phones with the old token")


def run(arguments: argparse.Namespace) -> int:
    from leafscan.service.config import load_config
    from leafscan.service.page.access import page_token, qr_for_terminal

    page = load_config(arguments.config).page
    if not page.is_open:
        say(
            'The page is open to this computer only. For a phone, set listen = "0.0.0.0" in [page].'
        )
        print(f"http://{page.listen}:{page.port}/")
        return 0
    host = arguments.address or (HOTSPOT if page.listen == "0.0.0.0" else page.listen)
    url = f"http://{host}:{page.port}/?token={page_token(arguments.data, arguments.renew)}"
    print(qr_for_terminal(url), url, sep="\n")
    return 0
