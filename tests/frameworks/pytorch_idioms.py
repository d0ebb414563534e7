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
    "last step by remainder": lambda x: x[
        torch.arange(x.size(0)), ((~real(x)).int().argmax(-1) - 1) % x.size(1)
    ],
    "last step by mask": lambda x: (x * (torch.arange(x.size(1)) == last(x)[:, None])[..., None]).sum(1),
    "last step, clamped": lambda x: x[
        torch.arange(x.size(0)), ((x[..., 0] > 0).long().sum(1) - 1).clamp(min=0)
    ],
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


def assigned(x, index, values):
    x = x.clone()
    x[index] = values
    return x


def sinusoids(x):
    table = torch.zeros(x.size(1), 4)
    angles = torch.arange(x.size(1))[:, None] * torch.tensor([1, 0.1])
    table[:, 0::2], table[:, 1::2] = angles.sin(), angles.cos()
    return x + table


EVERYTHING = slice(None)
FUNCTIONS = {
    "assign a column": lambda x: assigned(x, (..., 1), x[..., 0].exp()),
    "assign a slice": lambda x: assigned(x, (EVERYTHING, slice(1, None)), x[:, :-1] * 2),
    "assign by a mask": lambda x: assigned(x, x < 0, 0.5),
    "assign by a list": lambda x: assigned(x, (..., [0, 2]), 1.0),
    "assign the last real step": lambda x: assigned(x, (torch.arange(x.size(0)), last(x)), 0.0),
    "sinusoids": sinusoids,
    "scatter": lambda x: torch.zeros_like(x).scatter(2, x.argmax(2, keepdim=True), 1.0) * x,
    "one-hot": lambda x: functional.one_hot(x.argmax(2), 4) * x,
    "top k": lambda x: x.topk(2, 1).values.mean(1) + x.sort(2, descending=True).values[:, 0],
    "product": lambda x: x.prod(2),
    "roll": lambda x: x.roll(2, 1) - x.diff(dim=1, prepend=x[:, :1]),
    "repeat_interleave": lambda x: x.repeat_interleave(2, 2),
    "any and all": lambda x: x.sum(2) * ((x > 1).any(2) | (x > -1).all(2)),
    "not finite": lambda x: torch.nan_to_num(x.log(), 1, 2, -2) * torch.isfinite(x.sqrt()),
    "logarithms": lambda x: x.abs().log1p() + x.expm1() + x.logsumexp(1, True) + (x * x + 1).log2(),
    "angles": lambda x: torch.atan2(x[..., 0], x[..., 1] + 0.1) + x[..., 2].atan(),
    "hyperbolic": lambda x: x.sinh() + x.cosh() + x.asinh() + (x.tanh() / 2).atanh(),
    "cosine": lambda x: functional.cosine_similarity(x, x.flip(2), 2).clamp(-0.9, 0.9).acos(),
    "response norm": lambda x: functional.local_response_norm(x.transpose(1, 2)[..., None], 3, 0.5),
    "unfold": lambda x: functional.unfold(x[:, None], 2).sum(2),
    "unshuffle": lambda x: functional.pixel_unshuffle(x[:, None, :4], 2),
    "shrinks": lambda x: functional.hardshrink(x) + functional.threshold(x, 0.2, -1) + x.trunc(),
    "einsum with dots": lambda x: torch.einsum("...qd,...kd->...qk", x, x),
    "einsum of one": lambda x: torch.einsum("btd->db", x).T,
    "einsum of three": lambda x: torch.einsum("btd,de,bse->bts", x, torch.eye(4).flip(0), x),
    "coordinates": lambda x: x + torch.linspace(-1, 1, x.size(1))[:, None],
    "identity": lambda x: (x @ x.transpose(1, 2) + torch.eye(x.size(1))).tril().sum(2),
    "diagonal": lambda x: (x.transpose(1, 2) @ x).diagonal(dim1=1, dim2=2),
    "halves": lambda x: torch.cat(x.chunk(2, 1)[::-1], 1),
    "pad to a multiple": lambda x: functional.pad(x, (0, 0, 0, -x.size(1) % 4)).unflatten(1, (-1, 4)).mean(2),
    "bicubic": lambda x: functional.interpolate(x[:, None], scale_factor=2, mode="bicubic"),
    "area": lambda x: functional.adaptive_avg_pool1d(x, 3) + functional.lp_pool1d(x, 2, 2, 1),
}
