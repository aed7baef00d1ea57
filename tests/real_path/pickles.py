"""The dynamic providers as release 0.1.0 stored them. The sandbox's recorded states hold none."""

RELEASED_PICKLES = {
    "Readiness": (
        "gASVOAAAAAAAAACMG2NvbXBvbmVudHMuZGVwbG95LnJlYWRpbmVzc5SMEVJlYWRpbmVzc1Byb3ZpZGVylJOUKYGULg=="
    ),
    "Startup": "gASVNQAAAAAAAACMGmNvbXBvbmVudHMucnVubmVycy5zdGFydHVwlIwPU3RhcnR1cFByb3ZpZGVylJOUKYGULg==",
    "ImageBuild": (
        "gASVOgAAAAAAAACMHGNvbXBvbmVudHMuY3VzdG9tX2ltYWdlLndhaXSUjBJJbWFnZUJ1aWxkUHJvdmlkZXKUk5QpgZQu"
    ),
    "NodeCleanup": "gASVMwAAAAAAAACMGGNvbXBvbmVudHMuc2x1cm0uY2xlYW51cJSMD0NsZWFudXBQcm92aWRlcpSTlCmBlC4=",
}
