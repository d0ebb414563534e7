"""Small copies of networks as they are published: U-Nets, taggers, several heads, torchvision, Hugging Face.

NETWORKS maps a name to a function that gives the model and its inputs by name."""

import torch
import torchvision
import transformers
from pytorch_unets import UNet, block, crop_skip, pad_to_skip, resize_to_skip
from torch import nn
from torch.nn import functional
from torch.nn.utils import rnn

NETWORKS = {}


class Net(nn.Module):
    """Net(lambda self, x: self.head(x), head=nn.Linear(3, 2))"""

    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, *inputs):
        return self.function(self, *inputs)


class Input:
    """An axis is a size, or the name of a dynamic one. "batch" comes first unless it is given."""

    def __init__(self, *axes, values=torch.randn):
        self.axes, self.values = axes if "batch" in axes else ("batch", *axes), values

    def draw(self, sizes):
        return self.values([sizes.get(axis, axis) for axis in self.axes])


def ids(count):
    return lambda shape: torch.randint(3, count, shape)


def real_tokens(shape):
    """The last input of a batch has two steps of padding."""
    mask = torch.ones(shape, dtype=torch.int64)
    mask[-1, -2:] = 0
    return mask


def network(function):
    NETWORKS[function.__name__] = function
    return function


IMAGE, VOLUME = Input(2, "height", "width"), Input(2, "depth", "height", "width")


@network
def unet_padded():
    return UNet(2, pad_to_skip, up=nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True)), {
        "x": IMAGE
    }


@network
def unet_cropped():
    return UNet(2, crop_skip, "GroupNorm"), {"x": IMAGE}


@network
def unet_resized():
    return UNet(2, resize_to_skip("bilinear"), "InstanceNorm", nn.Identity()), {"x": IMAGE}


@network
def unet_shuffled():
    return UNet(2, pad_to_skip, up=nn.Sequential(nn.Conv2d(4, 16, 1), nn.PixelShuffle(2))), {"x": IMAGE}


@network
def unet_3d():
    return UNet(3, pad_to_skip, "InstanceNorm"), {"x": VOLUME}


@network
def unet_3d_resized():
    return UNet(3, resize_to_skip("trilinear"), "GroupNorm", nn.Identity()), {"x": VOLUME}


@network
def unet_1d():
    return UNet(1, resize_to_skip("nearest"), up=nn.Identity()), {"x": Input(2, "steps")}


@network
def segnet():
    def forward(self, x):
        pooled, places = functional.max_pool2d(self.down(x), 2, return_indices=True)
        return self.head(functional.max_unpool2d(self.dropout(pooled), places, 2))

    return Net(forward, down=block(2, 2, 4), dropout=nn.Dropout(0.5), head=nn.Conv2d(4, 3, 3)), {
        "x": Input(2, 6, 8)
    }


@network
def image_attention():
    def forward(self, x):
        x = self.embed(x)
        batch, channels, height, width = x.shape
        tokens = self.block(x.flatten(2).transpose(1, 2))
        return self.head(tokens.transpose(1, 2).reshape(batch, channels, height, width))

    encoder = nn.TransformerEncoderLayer(8, 2, 8, 0.2, batch_first=True)
    return Net(forward, embed=nn.Conv2d(2, 8, 3, 2, 1), block=encoder, head=nn.Conv2d(8, 3, 1)), {"x": IMAGE}


@network
def deeplab_head():
    def forward(self, x):
        return functional.interpolate(self.head(self.aspp(self.stem(x))), x.shape[-2:], mode="bilinear")

    aspp = torchvision.models.segmentation.deeplabv3.ASPP(4, [2], 4)
    return Net(forward, stem=nn.Conv2d(2, 4, 3, 2), aspp=aspp, head=nn.Conv2d(4, 3, 1)), {"x": IMAGE}


@network
def two_heads():
    def forward(self, image, age, site):
        features = torch.cat([self.eye(image).mean((2, 3)), age[:, None], self.sites(site)], 1)
        hidden = self.dropout(self.hidden(features).relu())
        return self.kind(hidden).softmax(1), functional.softplus(self.size(hidden)).squeeze(1)

    layers = {
        "eye": block(2, 2, 4),
        "sites": nn.Embedding(9, 3),
        "hidden": nn.Linear(8, 8),
        "dropout": nn.Dropout(0.2),
    }
    model = Net(forward, **layers, kind=nn.Linear(8, 3), size=nn.Linear(8, 1))
    return model, {"image": IMAGE, "age": Input(), "site": Input(values=ids(9))}


@network
def recommender():
    def forward(self, user, item):
        return self.dropout(self.users(user) * self.items(item)).sum(1)

    model = Net(forward, users=nn.Embedding(9, 6), items=nn.Embedding(7, 6), dropout=nn.Dropout(0.2))
    return model, {"user": Input(values=ids(9)), "item": Input(values=ids(7))}


@network
def tabular():
    def forward(self, categories, numbers):
        columns = [table(categories[:, i]) for i, table in enumerate(self.tables)]
        return self.head(
            torch.cat([*columns, functional.one_hot(categories[:, 0], 6), self.norm(numbers)], 1)
        )

    tables = nn.ModuleList(nn.Embedding(6, 2) for _ in range(3))
    model = Net(
        forward, tables=tables, norm=nn.BatchNorm1d(4), head=nn.Sequential(nn.Dropout(0.2), nn.Linear(16, 2))
    )
    return model, {"categories": Input(3, values=ids(6)), "numbers": Input(4)}


TOKENS = Input("steps", values=ids(20))
LENGTHS = Input(values=lambda shape: torch.arange(5, 5 - shape[0], -1))


def text_model(forward, **layers):
    return Net(forward, words=nn.Embedding(20, 6), dropout=nn.Dropout(0.25), head=nn.Linear(6, 3), **layers)


@network
def tagger():
    def forward(self, tokens):
        return self.head(self.dropout(self.cells(self.words(tokens))[0])).log_softmax(-1)

    return text_model(forward, cells=nn.LSTM(6, 3, batch_first=True, bidirectional=True)), {"tokens": TOKENS}


@network
def packed_sequences():
    def forward(self, tokens, lengths):
        packed = rnn.pack_padded_sequence(self.words(tokens), lengths, batch_first=True, enforce_sorted=False)
        outputs, (state, _) = self.cells(packed)
        outputs, _ = rnn.pad_packed_sequence(outputs, batch_first=True)
        return self.head(self.dropout(torch.cat([state[0], state[1]], 1) + outputs.sum(1)))

    cells = nn.LSTM(6, 3, batch_first=True, bidirectional=True)
    return text_model(forward, cells=cells), {"tokens": TOKENS, "lengths": LENGTHS}


@network
def given_state():
    def forward(self, tokens, state):
        outputs, state = self.cells(self.dropout(self.words(tokens)), state)
        return self.head(outputs[:, -1]), state.transpose(0, 1)

    return text_model(forward, cells=nn.GRU(6, 6, 3, batch_first=True)), {
        "tokens": TOKENS,
        "state": Input(3, "batch", 6),
    }


@network
def masked_mean():
    def forward(self, tokens, padding):
        x = self.block(self.words(tokens), src_key_padding_mask=padding).masked_fill(padding[..., None], 0)
        return self.head(self.dropout(x.sum(1) / (~padding).sum(1, keepdim=True)))

    encoder = nn.TransformerEncoder(
        nn.TransformerEncoderLayer(6, 2, 8, 0.2, batch_first=True), 1, enable_nested_tensor=False
    )
    padding = Input("steps", values=lambda shape: real_tokens(shape) == 0)
    return text_model(forward, block=encoder), {"tokens": TOKENS, "padding": padding}


@network
def text_convolutions():
    def forward(self, tokens):
        x = self.words(tokens).unsqueeze(1)
        features = [convolve(x).relu().squeeze(3) for convolve in self.convolutions]
        return self.head(self.dropout(torch.cat([feature.max(2).values for feature in features], 1)))

    return text_model(forward, convolutions=nn.ModuleList(nn.Conv2d(1, 3, (k, 6)) for k in (2, 3))), {
        "tokens": TOKENS
    }


@network
def translator():
    def forward(self, source, target):
        causal = nn.Transformer.generate_square_subsequent_mask(target.size(1))
        return self.head(
            self.block(self.words(source), self.words(target), tgt_mask=causal, tgt_is_causal=True)
        )

    model = text_model(forward, block=nn.Transformer(6, 2, 1, 1, 8, 0.1, batch_first=True))
    return model, {"source": TOKENS, "target": Input("width", values=ids(20))}


@network
def temporal_convolutions():
    def forward(self, x):
        y = self.dropout(self.convolve(x)[:, :, :-4].contiguous().relu())
        return self.head((x + y)[:, :, -1])

    convolve = nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 4, 3, padding=4, dilation=2))
    return Net(forward, convolve=convolve, dropout=nn.Dropout(0.2), head=nn.Linear(4, 2)), {
        "x": Input(4, "steps")
    }


def vision(name, model, side):
    def make():
        made = model()
        with torch.no_grad():  # some start with a last layer of zeros
            for weights in made.parameters():
                weights += 0.1 * torch.randn_like(weights)
        return made, {"image": Input(3, side, side)}

    NETWORKS[name] = make


MODELS = torchvision.models
vision("squeezenet", lambda: MODELS.squeezenet1_1(num_classes=3), 40)
vision("mobilenet", lambda: MODELS.mobilenet_v3_small(num_classes=3, width_mult=0.25), 32)
vision("vision_transformer", lambda: MODELS.VisionTransformer(8, 4, 1, 2, 8, 8, 0.1, 0.1, 3), 8)
vision(
    "swin", lambda: MODELS.SwinTransformer([2, 2], 4, [2, 1], [1, 2], [3, 3], dropout=0.1, num_classes=3), 10
)
vision("convnext", lambda: MODELS.ConvNeXt([MODELS.convnext.CNBlockConfig(4, None, 2)], 0.4, 1.0, 3), 8)


@network
def uneven_pool():
    """As at the end of VGG and AlexNet, on an image of another size than theirs."""
    model = nn.Sequential(
        block(2, 2, 4), nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Dropout(), nn.Linear(36, 3)
    )
    return model, {"x": Input(2, 7, 8)}


def hugging_face(name, kind, inputs, **options):
    def forward(self, *tensors):
        return self.inner(**dict(zip(inputs, tensors, strict=True))).logits

    def make():
        config = transformers.AutoConfig.for_model(
            name.split()[0], num_labels=3, initializer_range=0.3, **options
        )
        return Net(forward, inner=getattr(transformers, f"AutoModelFor{kind}").from_config(config)), inputs

    NETWORKS[name] = make


TEXT = {"input_ids": TOKENS, "attention_mask": Input("steps", values=real_tokens)}
PAIR = TEXT | {"token_type_ids": Input("steps", values=lambda shape: torch.randint(0, 2, shape))}
SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
WORDS = SMALL | {"vocab_size": 20, "max_position_embeddings": 32}
DECODER = WORDS | {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "use_cache": False}
hugging_face("bert", "SequenceClassification", PAIR, **WORDS)
hugging_face("bert tagger", "TokenClassification", PAIR, **WORDS, attn_implementation="eager")
hugging_face("roberta", "SequenceClassification", TEXT, **WORDS)
hugging_face("distilbert", "SequenceClassification", TEXT, **WORDS, hidden_dim=8)
hugging_face("mpnet", "SequenceClassification", TEXT, **WORDS)
hugging_face(
    "deberta-v2",
    "SequenceClassification",
    TEXT,
    **WORDS,
    relative_attention=True,
    position_buckets=4,
    pos_att_type=["p2c", "c2p"],
    pooler_hidden_size=8,
)
hugging_face(
    "modernbert",
    "SequenceClassification",
    TEXT,
    **DECODER | {"num_hidden_layers": 2},
    mlp_dropout=0.1,
    local_attention=4,
    cls_token_id=1,
    sep_token_id=2,
)
hugging_face("gpt2", "SequenceClassification", TEXT, **DECODER)
hugging_face("llama", "SequenceClassification", TEXT, **DECODER, num_key_value_heads=1, attention_dropout=0.2)
hugging_face(
    "vit",
    "ImageClassification",
    {"pixel_values": Input(3, 8, 8)},
    **SMALL,
    image_size=8,
    patch_size=4,
    hidden_dropout_prob=0.1,
)
hugging_face(
    "segformer",
    "SemanticSegmentation",
    {"pixel_values": IMAGE},
    num_channels=2,
    num_encoder_blocks=2,
    depths=[1, 1],
    sr_ratios=[2, 1],
    hidden_sizes=[4, 8],
    patch_sizes=[3, 3],
    strides=[2, 2],
    num_attention_heads=[1, 2],
    mlp_ratios=[1, 1],
    decoder_hidden_size=4,
)
