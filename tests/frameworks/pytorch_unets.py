"""U-Nets over one to three axes, with the usual ways to fit a skip connection."""

import torch
from torch import nn
from torch.nn import functional


def block(axes, channels, filters, norm="BatchNorm"):
    norms = {"GroupNorm": lambda size: nn.GroupNorm(2, size)}
    normalise = norms.get(norm) or getattr(nn, f"{norm}{axes}d")
    return nn.Sequential(
        getattr(nn, f"Conv{axes}d")(channels, filters, 3, padding=1), normalise(filters), nn.ReLU()
    )


class UNet(nn.Module):
    """`join` takes the upsampled tensor and the skip connection, and gives them one size."""

    def __init__(self, axes, join, norm="BatchNorm", up=None):
        super().__init__()
        self.down, self.bottom, self.merge = (block(axes, channels, 4, norm) for channels in (2, 4, 8))
        self.pool, self.dropout, self.join = getattr(nn, f"MaxPool{axes}d")(2), nn.Dropout(0.3), join
        self.up = up or getattr(nn, f"ConvTranspose{axes}d")(4, 4, 2, 2)
        self.head = getattr(nn, f"Conv{axes}d")(4, 3, 1)

    def forward(self, x):
        skip = self.down(x)
        low = self.dropout(self.bottom(self.pool(skip)))
        return self.head(self.merge(torch.cat(self.join(self.up(low), skip), 1)))


def pad_to_skip(x, skip):
    gaps = [skip.size(axis) - x.size(axis) for axis in range(x.dim() - 1, 1, -1)]
    return functional.pad(x, [side for gap in gaps for side in (gap // 2, gap - gap // 2)]), skip


def crop_skip(x, skip):
    for axis in range(2, x.dim()):
        start = (skip.size(axis) - x.size(axis)) // 2
        skip = skip[(slice(None),) * axis + (slice(start, start + x.size(axis)),)]
    return x, skip


def resize_to_skip(mode, **options):
    return lambda x, skip: (functional.interpolate(x, skip.shape[2:], mode=mode, **options), skip)


def segmentation(random, legacy):
    """A family of pytorch_models.py."""
    axes = random.randint(1, 3)
    mode = random.choice(["nearest", ["linear", "bilinear", "trilinear"][axes - 1]])
    options = {} if mode == "nearest" else {"align_corners": random.random() < 0.5}
    up = random.choice([None, nn.Upsample(scale_factor=2, mode=mode, **options)])
    join = random.choice([pad_to_skip, crop_skip, resize_to_skip(mode, **options)])
    model = UNet(axes, join, random.choice(["BatchNorm", "InstanceNorm", "GroupNorm"]), up)
    if not legacy and random.random() < 0.5:
        model.dropout = getattr(nn, f"Dropout{axes}d")(0.25)
    is_dynamic = random.random() < 0.5
    return model, (2, *(None if is_dynamic else random.randint(4, 7) for _ in range(axes)))
