"""Finds the GPU tensors that a test leaves alive, which PyTorch's pool hides from the driver."""

import gc
import sys

# A block's address and size.
Block = tuple[int, int]


class CudaLeakWarning(UserWarning):
    """A test has left GPU tensors alive."""


def allocated() -> int:
    torch = sys.modules.get("torch")
    cuda = getattr(torch, "cuda", None)
    if cuda is None or not cuda.is_initialized():
        return 0
    return sum(cuda.memory_allocated(device) for device in range(cuda.device_count()))


def storages() -> set[Block]:
    """The memory of every tensor on a card. This searches Python's heap, which is slow."""
    # Other subclasses run code of their own when they are asked anything.
    plain, parameter = sys.modules["torch"].Tensor, sys.modules["torch"].nn.Parameter
    tensors = [
        one for one in gc.get_objects() if type(one) is plain or type(one) is parameter
    ]
    found = set()
    for tensor in tensors:
        try:
            if tensor.is_cuda:
                storage = tensor.untyped_storage()
                found.add((storage.data_ptr(), storage.nbytes()))
        except RuntimeError:
            # A sparse tensor has no one storage.
            continue
    return found


def lists_blocks() -> bool:
    """Only PyTorch's own allocator does."""
    return bool(sys.modules["torch"].cuda.get_allocator_backend() == "native")


def blocks_in_use() -> set[Block]:
    """The pool's blocks, among which are the libraries' workspaces, or else the tensors' memory."""
    if not lists_blocks():
        return storages()
    found = set()
    for segment in sys.modules["torch"].cuda.memory_snapshot():
        address = segment["address"]
        for block in segment["blocks"]:
            if block["state"] == "active_allocated":
                found.add((address, block["requested_size"]))
            address += block["size"]
    return found


class Tensors:
    def __init__(self) -> None:
        self.allocated = 0
        self.known: set[Block] = set()

    def take_stock(self) -> set[Block]:
        """Returns the blocks that are new, and takes them for known from now on."""
        before, self.allocated = self.allocated, allocated()
        # A leak may hide behind a larger release, such as that of a module's fixture.
        if self.allocated == before:
            return set()
        old, self.known = self.known, blocks_in_use()
        return self.known - old

    def leaked(self) -> int:
        """Takes stock, and returns the bytes of the new tensors that are no garbage."""
        new = {address for address, _ in self.take_stock()}

        def in_tensors() -> int:
            tensors = storages() if lists_blocks() else self.known
            return sum(size for address, size in tensors if address in new)

        if not new or not in_tensors():
            return 0
        gc.collect()
        self.take_stock()
        return in_tensors()
