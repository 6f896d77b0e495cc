"""The registry of transforms, which a result's repr asks. ``preprocessing`` fills it."""

from typing import Any

from ordinate._base.registry import Registry

# The records are preprocessing.transforms.record.Transform, made of what this layer does not know.
TRANSFORMS: Registry[Any] = Registry(
    "transform", "ordinate.preprocessing.transforms.registry:BUILT_IN", lambda it: it.also_called
)
