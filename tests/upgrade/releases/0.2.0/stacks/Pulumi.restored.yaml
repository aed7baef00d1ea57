config:
  hpcstack:blueprint: stacks/restored.yaml
  hpcstack:restored:
    ctl:
      restore_from:
        backup: projects/test-project/global/snapshots/night
        stamp: at-20261201-120000
      zone: us-central1-b
    home:
      restore_from:
        backup: projects/test-project/locations/us-central1/backups/night
        stamp: at-20261201-120000
    nfs:
      restore_from:
        backup: projects/test-project/global/snapshots/nfs-night
        stamp: at-20261201-120000
