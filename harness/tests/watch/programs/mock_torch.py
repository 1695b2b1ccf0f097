"""As much of PyTorch as the plug-in's search for tensors uses."""

import os
import types
import weakref

live = weakref.WeakSet()
workspace = 0


class Tensor:
    is_cuda = True

    def __init__(self, size):
        self.size = size
        live.add(self)

    def untyped_storage(self):
        return types.SimpleNamespace(
            data_ptr=lambda: id(self), nbytes=lambda: self.size
        )


def memory_snapshot():
    sizes = {id(tensor): tensor.size for tensor in live} | {4096: workspace}
    free = {"state": "inactive", "size": 512}
    used = {"state": "active_allocated", "size": 1 << 20}
    return [
        {"address": address - 512, "blocks": [free, {**used, "requested_size": size}]}
        for address, size in sizes.items()
    ]


cuda = types.SimpleNamespace(
    is_initialized=lambda: True,
    get_allocator_backend=lambda: os.environ.get("ALLOCATOR", "native"),
    memory_snapshot=memory_snapshot,
    device_count=lambda: 1,
    memory_allocated=lambda device: workspace + sum(tensor.size for tensor in live),
)
nn = types.SimpleNamespace(Parameter=Tensor)
