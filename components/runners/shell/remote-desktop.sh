#!/bin/bash
set -euo pipefail
source packages.sh
uses_apt || { echo "hpcstack: Chrome Remote Desktop needs Debian or Ubuntu." >&2 && exit 1; }
if [[ ! -e /opt/google/chrome-remote-desktop/start-host ]]; then
  package=$(mktemp --suffix .deb)
  retry curl -fsSL -o "$package" https://dl.google.com/linux/direct/chrome-remote-desktop_current_amd64.deb
  install_packages xfce4 xfce4-goodies dbus-x11 "$package"
  rm "$package"
fi
[[ -e /etc/chrome-remote-desktop-session ]] ||
  echo 'exec /etc/X11/Xsession /usr/bin/xfce4-session' >/etc/chrome-remote-desktop-session
# A desktop suspends an idle machine, which nobody could wake.
systemctl mask sleep.target suspend.target hibernate.target hybrid-sleep.target
