"""Dropout and indexing as people write them in forward(). Each function takes [batch, steps, 4]."""

import torch
from torch.nn import functional

KEEP, RATE, SIGMA = 0.7, 0.3, 0.5


def one_for_each_input(x):
    return (x.shape[0],) + (1,) * (x.ndim - 1)


# These run in training mode only.
DROPOUTS = {
    "floor": lambda x: x.div(KEEP) * (KEEP + torch.rand(one_for_each_input(x))).floor_(),
    "floor, scaled last": lambda x: x * torch.floor(torch.rand_like(x) + KEEP) / KEEP,
    "floor, scaled mask": lambda x: x * ((torch.rand(x.size(0)) + KEEP).floor().view(-1, 1, 1) / KEEP),
    "bernoulli in place": lambda x: x * x.new_empty(one_for_each_input(x)).bernoulli_(KEEP).div_(KEEP),
    "bernoulli": lambda x: x * (1 / KEEP) * torch.bernoulli(torch.full_like(x, KEEP)),
    "threshold": lambda x: (torch.rand(x.shape) > RATE).float() * x / (1 - RATE),
    "at least": lambda x: x * (torch.rand_like(x) >= RATE) / KEEP,
    "repeated": lambda x: x * (torch.rand(x.size(0), 1, 4) < KEEP).float().repeat(1, x.size(1), 1) / KEEP,
    "whole steps": lambda x: x * (torch.rand(x.shape[:2]) < KEEP).unsqueeze(-1) / KEEP,
    "masked_fill": lambda x: x.masked_fill(torch.rand_like(x) < RATE, 0) / (1 - RATE),
    "masked_fill, scaled first": lambda x: (x / KEEP).masked_fill(~(torch.rand_like(x) < KEEP), 0.0),
    "masked_fill, bernoulli": lambda x: (
        x.masked_fill((1 - torch.empty_like(x).bernoulli_(KEEP)).bool(), 0) * (1 / KEEP)
    ),
    "masked_fill, equal": lambda x: x.masked_fill(torch.bernoulli(torch.ones_like(x) * KEEP) == 0, 0) / KEEP,
    "where": lambda x: torch.where(torch.rand_like(x) < KEEP, x / KEEP, torch.zeros_like(x)),
    "where, factors": lambda x: x * torch.where(torch.rand_like(x) < RATE, 0.0, 1 / KEEP),
    "gaussian": lambda x: x * (torch.randn_like(x) * SIGMA + 1),
    "gaussian, added": lambda x: x + x * torch.randn_like(x) * SIGMA,
    "gaussian, scaled first": lambda x: x + SIGMA * x * torch.randn(x.size()),
    "gaussian in place": lambda x: x * torch.empty_like(x).normal_(1, SIGMA),
    "gaussian, normal": lambda x: x * torch.normal(1.0, SIGMA, (x.size(0), 1, 4)),
}


def real(x):
    """Which steps are not padding. The first never is."""
    return (x[..., 0] > -0.5) | (torch.arange(x.size(1)) == 0)


def last(x):
    return real(x).sum(1) - 1


INDEXING = {
    "last step by index": lambda x: x[torch.arange(x.size(0)), last(x)],
    "last step from the end": lambda x: x[torch.arange(x.size(0)), -1 - last(x), :],
    "last step, steps first": lambda x: x.transpose(0, 1)[last(x), torch.arange(x.size(0))],
    "last step by gather": lambda x: x.gather(1, last(x).view(-1, 1, 1).expand(-1, 1, x.size(2))).squeeze(1),
    "last step by take_along_dim": lambda x: torch.take_along_dim(x, last(x)[:, None, None], 1)[:, 0],
    "last step by index_select": lambda x: x.reshape(-1, 4).index_select(
        0, torch.arange(x.size(0)) * x.size(1) + last(x)
    ),
    "last step by argmax": lambda x: x[
        torch.arange(x.size(0)), (torch.arange(x.size(1)) * real(x).int()).argmax(-1)
    ],
    "last step by remainder": lambda x: x[torch.arange(x.size(0)), ((~real(x)).int().argmax(-1) - 1) % x.size(1)],
    "last step by mask": lambda x: (x * (torch.arange(x.size(1)) == last(x)[:, None])[..., None]).sum(1),
    "last step, clamped": lambda x: x[torch.arange(x.size(0)), ((x[..., 0] > 0).long().sum(1) - 1).clamp(min=0)],
    "positions": lambda x: x * (real(x).int().cumsum(1) * real(x))[..., None],
    "integers": lambda x: ((x * 50).long().abs() // 7 + (x * 50).long() % 5 + (x * 9).int() ** 2).float(),
    "rounding": lambda x: (x * 3).round() + x.half().float() + torch.fmod(x * 100, 0.7),
}


def attend(x, **options):
    heads = x.unflatten(2, (2, 2)).transpose(1, 2)
    shared = heads[:, :1] if options.get("enable_gqa") else heads
    return functional.scaled_dot_product_attention(heads, shared, shared, **options).mean(2)


# These take the rate of their dropout too.
ATTENTION = {
    "attention": lambda x, rate: attend(x, dropout_p=rate),
    "causal attention": lambda x, rate: attend(x, dropout_p=rate, is_causal=True, scale=0.4),
    "grouped heads": lambda x, rate: attend(x, dropout_p=rate, enable_gqa=True),
    "padding": lambda x, rate: attend(x, dropout_p=rate, attn_mask=real(x).float().log()[:, None, None]),
}
