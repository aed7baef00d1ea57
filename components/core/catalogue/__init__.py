"""What is known of Compute Engine's machines, GPUs and images. None means unknown, never impossible."""

from components.core.catalogue.families import DISK_TYPES, Family, family, family_name
from components.core.catalogue.gpus import gpu_type, gpu_type_names
from components.core.catalogue.images import ImageFacts, image_facts, is_plain_family, is_public, publisher_of
from components.core.catalogue.local_ssd import bundled_ssd_gb, bundles_ssd
from components.core.catalogue.shapes import (
    Gpus,
    Shape,
    custom_shape_fault,
    regions,
    shape,
    shape_names,
    zones,
)
from components.core.catalogue.tables import AS_OF

__all__ = [
    "AS_OF",
    "DISK_TYPES",
    "Family",
    "Gpus",
    "ImageFacts",
    "Shape",
    "bundled_ssd_gb",
    "bundles_ssd",
    "custom_shape_fault",
    "family",
    "family_name",
    "gpu_type",
    "gpu_type_names",
    "image_facts",
    "is_plain_family",
    "is_public",
    "publisher_of",
    "regions",
    "shape",
    "shape_names",
    "zones",
]
