from components.core.module import Module
from components.storage import consequences
from components.storage.netapp_volume import rules
from components.storage.netapp_volume.settings import NetappVolumeOutputs, NetappVolumeSettings

MODULE = Module(
    name="netapp-volume",
    role="file-system",
    settings=NetappVolumeSettings,
    outputs=NetappVolumeOutputs,
    component="components.storage.netapp_volume.component:NetappVolume",
    rules=rules.RULES,
    claims=(rules.claims,),
    holds_data=True,
    effect=consequences.effect,
)
