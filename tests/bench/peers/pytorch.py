"""PyTorch in eager mode, with batch norm folded and channels last."""

import copy
import itertools

import torch
from torch import nn

CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


class QuickDropout(nn.Dropout):
    """Comparing uniform numbers is quicker than nn.Dropout, which calls bernoulli_."""

    def forward(self, x):
        return torch.rand_like(x).ge_(self.p).mul_(x).mul_(1 / (1 - self.p))


def tuned(network, with_dropout):
    network = copy.deepcopy(network).eval()
    for parent in list(network.modules()):
        children = list(parent.named_children())
        for (name, child), (next_name, following) in itertools.pairwise(children):
            if isinstance(following, nn.BatchNorm2d | nn.BatchNorm3d):
                setattr(parent, name, nn.utils.fuse_conv_bn_eval(child, following))
                setattr(parent, next_name, nn.Identity())
        for name, child in children:
            if with_dropout and isinstance(child, nn.Dropout):
                setattr(parent, name, QuickDropout(child.p))
    for weight in network.parameters():
        if layout := CHANNELS_LAST.get(weight.ndim):
            weight.data = weight.data.to(memory_format=layout)
    return network


def sampler(network, samples, batch=None):
    """Makes the samples in calls of `batch`, or in one call. With 0 samples it makes a plain pass."""
    network, batch = tuned(network, samples > 0), batch or samples

    def tile(shared):
        layout = CHANNELS_LAST.get(shared.ndim, torch.contiguous_format)
        return shared.expand(batch, *shared.shape[1:]).contiguous(memory_format=layout)

    def sample(x):
        tiles = list(map(tile, network.shared(torch.from_numpy(x))))
        return [network.sampled(*tiles).numpy() for _ in range(samples // batch)]

    return sample if samples else lambda x: [network(torch.from_numpy(x)).numpy()]
