"""The options that each mount helper, with the kernel behind it, takes. It fails on any other.

They are from nfs(5) and libmount; from mount_lustre.c and Lustre's client; and from gcsfuse's mount helper,
its flags and FUSE. The VM's real mount(8) has already held back what it keeps to itself, such as x-*.
"""

_FLAGS = "rw ro exec noexec suid nosuid dev nodev sync async atime noatime auto noauto nouser _netdev"
_TIMES = "diratime nodiratime relatime norelatime strictatime"
_TAKEN = {
    "nfs": f"""{_FLAGS} {_TIMES} defaults nofail user users hard soft intr nointr bg fg vers nfsvers
        minorversion proto tcp udp port mountport timeo retrans retry rsize wsize nconnect sec ac noac actimeo
        acregmin acregmax acdirmin acdirmax cto nocto lock nolock local_lock lookupcache resvport noresvport
        acl noacl fsc nofsc rdirplus nordirplus""",
    "lustre": f"""{_FLAGS} {_TIMES} defaults retry flock noflock localflock user_xattr nouser_xattr acl noacl
        checksum nochecksum lruresize nolruresize lazystatfs nolazystatfs user_fid2path nouser_fid2path
        always_ping encrypt noencrypt network""",
    "gcsfuse": f"""{_FLAGS} user allow_other default_permissions implicit_dirs only_dir uid gid file_mode
        dir_mode key_file billing_project config_file cache_dir temp_dir rename_dir_limit log_file
        log_severity""",
}


def refused(helper, options):
    kind = helper.removeprefix("mount.").removesuffix("4")
    names = [option.partition("=")[0] for option in options.split(",") if option]
    if kind == "gcsfuse":
        names = [name.replace("-", "_") for name in names]
    return [name for name in names if name not in _TAKEN[kind].split()]
