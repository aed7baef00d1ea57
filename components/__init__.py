"""hpcstack's components, for a Pulumi program of your own. Each is imported when first used."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from components.cloudsql.component import CloudSql
    from components.cloudsql.settings import CloudSqlSettings
    from components.core.mounts import NetworkStorage
    from components.core.runner import Runner
    from components.custom_image.component import CustomImage
    from components.custom_image.settings import CustomImageSettings
    from components.deploy.component import RuleError
    from components.gpu_cluster.component import GpuCluster
    from components.gpu_cluster.settings import GpuClusterSettings
    from components.monitoring.dashboard.component import Dashboard
    from components.monitoring.dashboard.settings import DashboardSettings
    from components.network.existing_subnet.component import ExistingSubnet
    from components.network.existing_subnet.settings import ExistingSubnetSettings
    from components.network.existing_vpc.component import ExistingVpc
    from components.network.existing_vpc.settings import ExistingVpcSettings
    from components.network.firewall_rules.component import FirewallRules
    from components.network.firewall_rules.settings import FirewallRulesSettings
    from components.network.multivpc.component import MultiVpc
    from components.network.multivpc.settings import MultiVpcSettings
    from components.network.private_service_access.component import PrivateServiceAccess
    from components.network.private_service_access.settings import PrivateServiceAccessSettings
    from components.network.rdma_vpc.component import RdmaVpc
    from components.network.rdma_vpc.settings import RdmaVpcSettings
    from components.network.vpc.component import Vpc
    from components.network.vpc.settings import VpcSettings
    from components.project.service_account.component import ServiceAccount
    from components.project.service_account.settings import ServiceAccountSettings
    from components.project.service_enablement.component import ServiceEnablement
    from components.project.service_enablement.settings import ServiceEnablementSettings
    from components.scripts.software.component import RambleExecute, RambleSetup, SpackExecute, SpackSetup
    from components.scripts.software.ramble_execute import RambleExecuteSettings
    from components.scripts.software.ramble_setup import RambleSetupSettings
    from components.scripts.software.spack_execute import SpackExecuteSettings
    from components.scripts.software.spack_setup import SpackSetupSettings
    from components.scripts.startup_script.component import StartupScript
    from components.scripts.startup_script.settings import StartupScriptSettings
    from components.scripts.wait_for_startup.component import WaitForStartup
    from components.scripts.wait_for_startup.settings import WaitForStartupSettings
    from components.slurm.controller.component import SlurmController
    from components.slurm.controller.settings import ControllerSettings
    from components.slurm.login.settings import LoginSettings
    from components.slurm.nodeset.settings import NodesetSettings
    from components.slurm.nodeset_dynamic.settings import DynamicNodesetSettings
    from components.slurm.nodeset_tpu.settings import TpuNodesetSettings
    from components.slurm.partition.settings import PartitionSettings
    from components.storage.bucket.component import Bucket
    from components.storage.bucket.settings import BucketSettings
    from components.storage.existing.component import ExistingStorage
    from components.storage.existing.settings import ExistingStorageSettings
    from components.storage.filestore.component import Filestore
    from components.storage.filestore.settings import FilestoreSettings
    from components.storage.lustre.component import ManagedLustre
    from components.storage.lustre.settings import ManagedLustreSettings
    from components.storage.netapp_pool.component import NetappPool
    from components.storage.netapp_pool.settings import NetappPoolSettings
    from components.storage.netapp_volume.component import NetappVolume
    from components.storage.netapp_volume.settings import NetappVolumeSettings
    from components.storage.nfs_server.component import NfsServer
    from components.storage.nfs_server.settings import NfsServerSettings
    from components.vm_instance.component import VmInstance
    from components.vm_instance.desktop.component import RemoteDesktop
    from components.vm_instance.desktop.settings import RemoteDesktopSettings
    from components.vm_instance.settings import VmInstanceSettings

__all__ = [
    "Bucket",
    "BucketSettings",
    "CloudSql",
    "CloudSqlSettings",
    "ControllerSettings",
    "CustomImage",
    "CustomImageSettings",
    "Dashboard",
    "DashboardSettings",
    "DynamicNodesetSettings",
    "ExistingStorage",
    "ExistingStorageSettings",
    "ExistingSubnet",
    "ExistingSubnetSettings",
    "ExistingVpc",
    "ExistingVpcSettings",
    "Filestore",
    "FilestoreSettings",
    "FirewallRules",
    "FirewallRulesSettings",
    "GpuCluster",
    "GpuClusterSettings",
    "LoginSettings",
    "ManagedLustre",
    "ManagedLustreSettings",
    "MultiVpc",
    "MultiVpcSettings",
    "NetappPool",
    "NetappPoolSettings",
    "NetappVolume",
    "NetappVolumeSettings",
    "NetworkStorage",
    "NfsServer",
    "NfsServerSettings",
    "NodesetSettings",
    "PartitionSettings",
    "PrivateServiceAccess",
    "PrivateServiceAccessSettings",
    "RambleExecute",
    "RambleExecuteSettings",
    "RambleSetup",
    "RambleSetupSettings",
    "RdmaVpc",
    "RdmaVpcSettings",
    "RemoteDesktop",
    "RemoteDesktopSettings",
    "RuleError",
    "Runner",
    "ServiceAccount",
    "ServiceAccountSettings",
    "ServiceEnablement",
    "ServiceEnablementSettings",
    "SlurmController",
    "SpackExecute",
    "SpackExecuteSettings",
    "SpackSetup",
    "SpackSetupSettings",
    "StartupScript",
    "StartupScriptSettings",
    "TpuNodesetSettings",
    "VmInstance",
    "VmInstanceSettings",
    "Vpc",
    "VpcSettings",
    "WaitForStartup",
    "WaitForStartupSettings",
]

_NOT_OF_A_MODULE = {
    "Runner": "components.core.runner",
    "NetworkStorage": "components.core.mounts",
    "RuleError": "components.deploy.component",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'components' has no attribute {name!r}")
    if name in _NOT_OF_A_MODULE:
        return getattr(importlib.import_module(_NOT_OF_A_MODULE[name]), name)
    for module in importlib.import_module("components.registry").all_modules():
        home, _, component = (module.component or "").partition(":")
        if name == component:
            return getattr(importlib.import_module(home), name)
        if name == module.settings.__name__:
            return module.settings
    raise AttributeError(name)
