#!/bin/sh
# Install or update leafscan as a service on 64-bit Raspberry Pi OS. Safe to run again: the
# configuration and the log stay as they are.
#
#   sudo sh systemd/install.sh [WHEEL | FOLDER | git+URL]     default: this checkout
set -eu
umask 022

here=$(cd "$(dirname "$0")" && pwd)
source=${1:-$(dirname "$here")}
root=${DESTDIR:-}
venv=$root/opt/leafscan

fail() { echo "install.sh: $1" >&2; exit 1; }
[ "$(id -u)" = 0 ] || fail "Run this with sudo."
[ "$(getconf LONG_BIT)" = 64 ] || fail "leafscan needs the 64-bit Raspberry Pi OS."
[ $# -gt 0 ] || [ -f "$source/pyproject.toml" ] || fail "Name the wheel or folder to install."

apt-get update || echo "Going on with the package lists that are here." >&2
packages=python3-venv
for package in python3-lgpio python3-picamera2; do  # Raspberry Pi OS has these; Debian has not
    if apt-cache show "$package" >/dev/null 2>&1; then packages="$packages $package"; fi
done
# shellcheck disable=SC2086
apt-get install --yes --no-install-recommends $packages

[ -x "$venv/bin/pip" ] || python3 -m venv --system-site-packages "$venv"
# picamera2's compiled parts fail under numpy 2 where they were built for numpy 1, as on Bookworm.
if python3 -c 'import sys, numpy; sys.exit(not numpy.__version__.startswith("1."))' 2>/dev/null
then printf 'numpy<2\nopencv-python-headless<4.12\n'
fi > "$venv/constraints.txt"
"$venv/bin/pip" install --only-binary=:all: --constraint "$venv/constraints.txt" "$source"
# pip keeps a wheel whose version it already has.
"$venv/bin/pip" install --force-reinstall --no-deps "$source"

for group in dialout gpio video; do groupadd --system --force "$group"; done
getent passwd leafscan >/dev/null ||
    useradd --system --user-group --home-dir /var/lib/leafscan --shell /usr/sbin/nologin leafscan
usermod --append --groups dialout,gpio,video leafscan

mkdir -p "$root/etc/leafscan" "$root/etc/systemd/system" "$root/etc/udev/rules.d" \
    "$root/usr/local/bin" "$root/var/lib/leafscan"
chown leafscan:leafscan "$root/var/lib/leafscan"
[ -e "$root/etc/leafscan/leafscan.toml" ] || install -m 644 "$here/leafscan.toml" "$root/etc/leafscan"
install -m 644 "$here/leafscan.service" "$here/leafscan-sync@.service" "$root/etc/systemd/system"
install -m 644 "$here/90-leafscan.rules" "$root/etc/udev/rules.d"
cat > "$root/usr/local/bin/leafscan" <<'WRAPPER'
#!/bin/sh
export LEAFSCAN_DATA="${LEAFSCAN_DATA:-/var/lib/leafscan}"
exec /opt/leafscan/bin/leafscan "$@"
WRAPPER
chmod 755 "$root/usr/local/bin/leafscan"

systemctl enable leafscan.service
if [ -d "$root/run/systemd/system" ]; then  # not while an image is being built
    udevadm control --reload
    systemctl daemon-reload
    systemctl try-restart leafscan.service
fi
cat <<'NEXT'
Installed. Name your devices in /etc/leafscan/leafscan.toml, then:
    sudo -u leafscan leafscan doctor
    sudo systemctl start leafscan
NEXT
