#!/bin/bash
# DRIVER_URL VIRTUALGL_URL
set -euo pipefail
source packages.sh
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
# A new kernel has no module for the driver, so this is asked at every boot.
if ! nvidia-smi &>/dev/null; then
  install_packages build-essential gcc-12 pkg-config libglvnd-dev "linux-headers-$(uname -r)" gdm3 mesa-utils
  retry curl -fsSL -o "$downloads/driver.run" "$1"
  systemctl stop gdm
  CC=gcc-12 sh "$downloads/driver.run" --silent
fi
# VirtualGL draws on an X server of the GPU's own, and hands the pictures to the remote session.
if [[ ! -e /etc/X11/hpcstack-configured ]]; then
  retry curl -fsSL -o "$downloads/virtualgl.deb" "$2"
  install_packages "$downloads/virtualgl.deb"
  bus=$(nvidia-xconfig --query-gpu-info | awk '/BusID/ && !seen++ { print $NF }')
  nvidia-xconfig --enable-all-gpus --allow-empty-initial-configuration --virtual=1920x1200 --busid="$bus"
  sed -i '/^Section "Device"/a\    Option "HardDPMS" "false"' /etc/X11/xorg.conf
  /opt/VirtualGL/bin/vglserver_config +glx +s +f -t
  touch /etc/X11/hpcstack-configured
fi
systemctl start gdm
