"""Tiny Hugging Face folders with random weights, and the answers that transformers gives for them."""

import base64
import io
import json

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

TEXT_MODELS = ["bert", "distilbert", "roberta", "xlm-roberta", "camembert", "electra"]
TEXTS = [
    "The plot wanders, but the last act isn't bad!",
    "  Naïve CAFÉ-goers <pad> paid [PAD] €4.50 😀\n",
    "good",
    {"text": "who paid for the film?", "text_pair": "Maria paid in Oslo."},
]
CORPUS = [
    "The plot wanders, but the last act isn't bad at all!",
    "who paid for the film? Maria, a good café-goer",
]
MAX_TOKENS = 60
PASSES = 4000

# The name of each dropout rate in a config: hidden, attention and head.
RATE_KEYS = {"distilbert": ("dropout", "attention_dropout", "seq_classif_dropout")}
USUAL_RATE_KEYS = "hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout"


def make_tokenizer(model_type):
    options = {"model_max_length": MAX_TOKENS}
    if model_type in ("bert", "distilbert", "electra"):
        words = sorted({word.strip(",?!") for line in CORPUS for word in line.lower().split()})
        letters = sorted(set("".join(CORPUS).lower()) - {" "})
        tokens = [
            "[PAD]",
            "[UNK]",
            "[CLS]",
            "[SEP]",
            "[MASK]",
            *letters,
            *(f"##{x}" for x in letters),
            *words,
        ]
        kind = transformers.DistilBertTokenizer if model_type == "distilbert" else transformers.BertTokenizer
        return kind(vocab={token: i for i, token in enumerate(dict.fromkeys(tokens))}, **options)
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if model_type == "roberta":
        bytes_ = pre_tokenizers.ByteLevel.alphabet()
        trained = Tokenizer(models.BPE())
        trained.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        trained.train_from_iterator(
            CORPUS, trainers.BpeTrainer(special_tokens=specials, initial_alphabet=bytes_)
        )
        merges = [tuple(pair) for pair in json.loads(trained.to_str())["model"]["merges"]]
        return transformers.RobertaTokenizer(vocab=trained.get_vocab(), merges=merges, **options)
    pieces = sorted({"▁" + word for line in CORPUS for word in line.split()} | set("▁".join(CORPUS)) - {" "})
    vocab = [(token, 0.0) for token in specials] + [(piece, -3 - i / 100) for i, piece in enumerate(pieces)]
    kind = transformers.CamembertTokenizer if model_type == "camembert" else transformers.XLMRobertaTokenizer
    return kind(vocab=vocab, **options)


def make_folder(
    folder, model_type, head="Sequence", rates=(0.1, 0.2, 0.3), dtype="float32", save=None, **settings
):
    """`head` is "Sequence", "Token" or "Image". `settings` are for the config, `save` for save_pretrained."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3}
    sizes["hidden_dim" if model_type == "distilbert" else "intermediate_size"] = 20
    if model_type == "vit":
        sizes |= {"image_size": 8, "patch_size": 4}
        processor = transformers.ViTImageProcessorPil(**settings.pop("processor", {"size": 8}))
    else:
        processor = make_tokenizer(model_type)
        sizes |= {"vocab_size": len(processor), "max_position_embeddings": MAX_TOKENS + 4}
    if model_type == "electra":
        sizes["embedding_size"] = 8
    sizes |= zip(RATE_KEYS.get(model_type, USUAL_RATE_KEYS), rates, strict=True)
    labels = {i: f"class {i}" for i in range(settings.pop("labels", 3))}
    config = transformers.AutoConfig.for_model(model_type, id2label=labels, **sizes | settings)
    model = getattr(transformers, f"AutoModelFor{head}Classification").from_config(config)
    with torch.no_grad():
        for name, weight in model.named_parameters():  # biases and norms too, which start as constants
            weight.normal_(
                1 if "norm.weight" in name.lower() or name.endswith(("before.weight", "after.weight")) else 0,
                0.3,
            )
    model.to(getattr(torch, dtype)).save_pretrained(folder, **save or {})
    processor.save_pretrained(folder)
    return folder


def picture(height, width):
    pixels = np.random.default_rng(height).integers(0, 256, (height, width, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return {"b64": base64.b64encode(file.getvalue()).decode()}


def encode(folder, value):
    """The model's arguments, and for a text, each token's offsets, or None for a special one."""
    if "b64" in value and isinstance(value, dict):
        image = Image.open(io.BytesIO(base64.b64decode(value["b64"])))
        return dict(
            transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")(image, return_tensors="pt")
        ), None
    texts = [value] if isinstance(value, str) else [value["text"], value["text_pair"]]
    extras = {"return_offsets_mapping": True, "return_special_tokens_mask": True}
    encoded = dict(
        transformers.AutoTokenizer.from_pretrained(folder)(
            *texts, truncation=True, return_tensors="pt", **extras
        )
    )
    spans = zip(encoded.pop("offset_mapping")[0].tolist(), encoded.pop("special_tokens_mask")[0], strict=True)
    return encoded, [None if special else offsets for offsets, special in spans]


def load(folder, **options):
    name = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    return getattr(transformers, name).from_pretrained(folder, dtype=torch.float32, **options)


def reference(folder, inputs, task="classification", passes=PASSES):
    """A case for each input, as support.hugging_face.compare takes it."""
    torch.manual_seed(1)
    model = load(folder, attn_implementation="eager")
    link = {
        "classification": lambda x: x.softmax(-1),
        "multilabel": torch.sigmoid,
        "regression": lambda x: x,
    }[task]
    cases = []
    for value in inputs:
        arguments, offsets = encode(folder, value)
        with torch.no_grad():
            plain = link(model.eval()(**arguments).logits)
            copies = {name: tensor.expand(passes, *tensor.shape[1:]) for name, tensor in arguments.items()}
            draws = link(model.train()(**copies).logits).double()
        case = {"input": value, "task": task, "passes": passes}
        if plain.dim() == 3:
            kept = [i for i, span in enumerate(offsets) if span]
            plain, draws = plain[:, kept], draws[:, kept]
            case["offsets"] = [offsets[i] for i in kept]
        mean, std = draws.mean(0), draws.std(0)
        # One draw's share in the error of the spread, from the fourth moment.
        std_noise = (draws - mean).square().std(0) / (2 * std)
        figures = {"deterministic": plain[0], "mean": mean, "std": std, "std_noise": std_noise}
        cases.append(
            case | {name: figure.double().numpy().round(6).tolist() for name, figure in figures.items()}
        )
    return cases
