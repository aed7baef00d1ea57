#!/bin/bash
# For NFS.
source mount-line.sh

source mount-apply.sh
