"""Small Keras models with random layers and options, for Keras 3 and Keras 2 alike."""

import random

import numpy as np


class Maker:
    """Each method named in FAMILIES returns a model and a few inputs for it."""

    def __init__(self, keras, seed):
        self.keras, self.layers = keras, keras.layers
        self.modern = hasattr(keras, "ops")
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def flag(self):
        return self.pick(False, True)

    def size(self, low=2, high=5):
        return self.random.randint(low, high)

    def rate(self):
        return self.pick(0.1, 0.25, 0.5)

    def activation(self):
        names = [
            "linear",
            "relu",
            "elu",
            "selu",
            "gelu",
            "sigmoid",
            "hard_sigmoid",
            "swish",
            "tanh",
            "softplus",
            "softsign",
            "mish",
        ]
        if self.modern:
            names += [
                "relu6",
                "leaky_relu",
                "celu",
                "hard_silu",
                "hard_tanh",
                "log_sigmoid",
                "tanh_shrink",
                "soft_shrink",
            ]
            names += ["squareplus", "sparse_plus", "sparse_sigmoid", "log_softmax"]
        return self.pick(*names, "softmax", self.layers.LeakyReLU(0.1))

    def dense(self, units=None):
        return self.layers.Dense(units or self.size(), self.activation(), use_bias=self.flag())

    def dropout(self, x):
        layers = self.layers
        noise_shape = [None] + [self.pick(1, size) for size in x.shape[1:]]
        return self.pick(
            lambda: layers.Dropout(self.rate()),
            lambda: layers.Dropout(self.rate(), noise_shape=noise_shape),
            lambda: layers.AlphaDropout(self.rate()),
            lambda: layers.GaussianDropout(self.rate()),
        )()(x)

    def pointwise(self, x):
        """A layer that keeps the shape of x."""
        layers = self.layers
        fixed = [axis for axis in range(1, len(x.shape)) if x.shape[axis]]
        shared = [axis for axis in range(1, len(x.shape)) if not x.shape[axis] or self.flag()]
        affine = {"center": self.flag(), "scale": self.flag(), "epsilon": self.pick(1e-3, 0.1)}
        width = x.shape[-1]
        return self.pick(
            lambda: layers.BatchNormalization(**affine, trainable=self.flag()),
            lambda: layers.LayerNormalization(self.pick(*fixed, fixed), **affine),
            lambda: layers.Activation(self.activation()),
            lambda: layers.ReLU(self.pick(None, 1.5), self.pick(0.0, 0.2), self.pick(0.0, 0.3)),
            lambda: layers.LeakyReLU(),
            lambda: layers.ELU(0.5),
            lambda: layers.PReLU(shared_axes=shared),
            lambda: layers.GaussianNoise(1.0),
            lambda: layers.ActivityRegularization(0.1),
            lambda: layers.UnitNormalization(),
            lambda: layers.Rescaling(0.5, self.pick(0.0, -1.0)),
            lambda: layers.Normalization(axis=self.pick(-1, None, fixed), invert=self.flag()),
            lambda: layers.Normalization(mean=list(range(width)), variance=[2.0] * width),
        )()(x)

    def merge(self, a, b):
        name = self.pick("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")
        return getattr(self.layers, name)()([a, b])

    def finish(self, start, x, inputs=None):
        x = self.layers.Flatten()(x) if len(x.shape) > 2 else x
        model = self.keras.Model(start, self.layers.Dense(3)(self.layers.Dropout(0.02)(x)))
        if inputs is None:
            inputs = self.numbers.normal(size=(3, *(size or 7 for size in start.shape[1:])))
        return model, inputs.astype("float32")

    def tabular(self):
        layers = self.layers
        x = start = self.keras.Input(self.pick((6,), (3, 4), (2, 3, 2)))
        for _ in range(3):
            x = self.pointwise(self.dense()(self.dropout(x) if self.flag() else x))
            x = self.merge(x, self.dense(x.shape[-1])(x)) if self.flag() else x
        rank = len(x.shape)
        x = self.pick(
            lambda: layers.Dot(self.random.randrange(1, rank), normalize=self.flag())([x, self.pointwise(x)]),
            lambda: layers.Permute(self.random.sample(range(1, rank), rank - 1))(x),
            lambda: layers.RepeatVector(3)(layers.Reshape((-1,))(x)),
            lambda: layers.Softmax(self.random.randrange(1, rank))(x),
            lambda: layers.BatchNormalization(self.random.randrange(1, rank))(x),
            lambda: layers.GroupNormalization(self.pick(1, x.shape[-1]), epsilon=0.1)(x),
            lambda: layers.Add()([x, layers.Dense(x.shape[-1])(layers.Flatten()(x))]),
        )()
        return self.finish(start, x)

    def window_layer(self, axes, data_format, channels):
        def layer(name):
            return getattr(self.layers, name.replace("#", f"{axes}D"))

        def sizes(low, high):
            return [self.size(low, high) for _ in range(axes)]

        common = {"padding": self.pick("valid", "same"), "data_format": data_format}
        step = self.pick({}, {"strides": 2}, {"dilation_rate": 2})
        options = {**common, **step, "use_bias": self.flag(), "activation": self.activation()}
        causal = {"padding": "causal"} if axes == 1 and data_format == "channels_last" else {}
        groups = self.pick(*(count for count in (1, 2, 3) if channels % count == 0))
        return self.pick(
            lambda: layer("Conv#")(6, sizes(1, 3), groups=groups, **options),
            lambda: layer("Conv#")(4, sizes(1, 3), **{**options, **causal}),
            lambda: layer("DepthwiseConv#")(sizes(1, 3), depth_multiplier=self.size(1, 2), **options),
            lambda: layer("SeparableConv#")(4, sizes(1, 3), depth_multiplier=self.size(1, 2), **options),
            lambda: layer("Conv#Transpose")(2, sizes(1, 4), self.size(1, 3), **common),
            lambda: layer("MaxPooling#")(sizes(1, 3), self.pick(None, 1, 2), **common),
            lambda: layer("AveragePooling#")(sizes(2, 3), self.pick(None, 1, 2), **common),
        )()

    def image(self):
        layers, first = self.layers, self.random.random() < 0.3
        order = {"data_format": "channels_first" if first else "channels_last"}
        sides = (self.size(14, 17), self.size(14, 17))
        x = start = self.keras.Input((2, *sides) if first else (*sides, 2))
        options = [
            lambda: layers.ZeroPadding2D(self.pick(1, (1, 2), ((0, 1), (2, 0))), **order),
            lambda: layers.Cropping2D(self.pick(1, (0, 1), ((0, 1), (1, 0))), **order),
            lambda: layers.UpSampling2D((2, 1), interpolation=self.pick("nearest", "bilinear"), **order),
        ]
        if not first:
            options += [
                lambda: self.pick(layers.RandomFlip(), layers.RandomRotation(0.2), layers.RandomZoom(0.2)),
                lambda: layers.CenterCrop(self.pick(12, 20), 13),
                lambda: layers.RandomCrop(*(sides if self.modern else (12, 13))),
                lambda: layers.Resizing(12, 19, self.pick("bilinear", "nearest"), self.flag()),
            ]
        x = self.pick(*options)()(x)
        for _ in range(2):
            x = self.window_layer(2, order["data_format"], x.shape[1 if first else -1])(x)
            x = self.pick(self.dropout, self.pointwise, layers.SpatialDropout2D(self.rate(), **order))(x)
        pooling = self.pick(layers.GlobalAveragePooling2D, layers.GlobalMaxPooling2D)
        return self.finish(
            start, self.pick(pooling(keepdims=self.flag(), **order), layers.Flatten(**order))(x)
        )

    def signal(self):
        layers, first = self.layers, self.random.random() < 0.3
        order = "channels_first" if first else "channels_last"
        x = start = self.keras.Input((3, 20) if first else (self.pick(20, None), 3))
        if not first:
            x = self.pick(layers.ZeroPadding1D((1, 2)), layers.Cropping1D((2, 1)), layers.UpSampling1D(2))(x)
        for _ in range(2):
            x = self.window_layer(1, order, x.shape[1 if first else -1])(x)
            x = self.pick(self.dropout, self.pointwise, layers.SpatialDropout1D(self.rate()))(x)
        x = self.pick(layers.GlobalAveragePooling1D, layers.GlobalMaxPooling1D)(data_format=order)(x)
        return self.finish(start, x, self.numbers.normal(size=(3, 3, 20) if first else (3, 20, 3)))

    def padded_sequences(self):
        """An input, the sequence made of it, and inputs that are padded at the end, the start and within."""
        steps, masked = self.pick(7, None), self.random.random() < 0.7
        kept = np.array([[1, 1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 1, 1], [1, 0, 1, 1, 0, 1, 1]])
        if self.flag():
            start = self.keras.Input((steps,))
            x = self.layers.Embedding(9, 4, mask_zero=masked)(start)
            return start, x, self.numbers.integers(1, 9, kept.shape) * kept
        start, padding = self.keras.Input((steps, 4)), self.pick(0.0, -1.0)
        x = self.layers.Masking(padding)(start) if masked else start
        return start, x, np.where(kept[..., None], self.numbers.normal(size=(3, 7, 4)), padding)

    def recurrent_layer(self, sequences, units=None):
        layers, kind = self.layers, self.pick("LSTM", "GRU", "SimpleRNN")
        cell = {"activation": self.pick("tanh", "relu", "softsign"), "use_bias": self.flag()}
        cell.update(dropout=self.pick(0.0, 0.3), recurrent_dropout=self.pick(0.0, 0.3))
        if kind != "SimpleRNN":
            cell["recurrent_activation"] = self.pick("sigmoid", "hard_sigmoid")
        if kind == "GRU":
            cell["reset_after"] = self.flag()
        whole = {"return_sequences": sequences, "go_backwards": self.random.random() < 0.3}
        units = units or self.size()
        if self.random.random() < 0.2:
            last = getattr(layers, kind + "Cell")(units, **cell)
            return layers.RNN(self.pick(last, [layers.GRUCell(3), last]), **whole)
        layer = getattr(layers, kind)(units, **cell, **whole)
        if self.flag() and not whole["go_backwards"]:
            return layers.Bidirectional(layer, self.pick("concat", "sum", "mul", "ave"))
        return layer

    def sequence(self):
        layers = self.layers
        start, x, inputs = self.padded_sequences()
        x = self.recurrent_layer(sequences=True)(x)
        x = self.pick(
            self.pointwise,
            layers.SpatialDropout1D(0.3),
            layers.TimeDistributed(self.dense()),
            layers.Conv1D(3, 2, padding="same"),
            lambda x: self.merge(x, self.dense(x.shape[-1])(x)),
            lambda x: self.merge(x, layers.Conv1D(x.shape[-1], 1)(x)),
        )(x)
        last = self.pick(
            self.recurrent_layer(False), layers.GlobalAveragePooling1D(), layers.GlobalMaxPooling1D()
        )
        return self.finish(start, last(x), inputs)

    def states(self):
        layers = self.layers
        start, x, inputs = self.padded_sequences()
        kind = self.pick(layers.LSTM, layers.GRU)
        wrap = self.pick(layers.Bidirectional, lambda layer: layer)
        dropout = 0.3 if kind is layers.GRU else 0.0
        y, *states = wrap(kind(3, return_state=True, return_sequences=self.flag(), dropout=dropout))(x)
        y = layers.GlobalMaxPooling1D()(y) if len(y.shape) == 3 else y
        z = wrap(kind(3))(x, initial_state=states)
        return self.finish(start, layers.Concatenate()([y, z, *states]), inputs)

    def attention(self):
        layers = self.layers
        start, x, inputs = self.padded_sequences()
        dropout, causal = self.pick(0.0, 0.3), self.flag()
        if self.random.random() < 0.7:
            options = {"value_dim": self.pick(None, 2), "dropout": dropout, "use_bias": self.flag()}
            if self.modern and self.random.random() < 0.2:
                options["use_gate"] = True
            layer = layers.MultiHeadAttention(self.size(1, 3), self.size(), **options)
            y = layer(x, self.dense()(x), self.pick(None, x), use_causal_mask=causal)
        else:
            options = {"use_scale": self.flag(), "dropout": dropout}
            luong = layers.Attention(score_mode=self.pick("dot", "concat"), **options)
            y = self.pick(luong, layers.AdditiveAttention(**options))([x, x], use_causal_mask=causal)
        y = layers.LayerNormalization()(x + y if self.flag() else layers.Add()([x, y]))
        pooling = self.pick(layers.GlobalAveragePooling1D, layers.GlobalMaxPooling1D)
        return self.finish(start, pooling()(y), inputs)

    def block(self, depth, common):
        """A model from 4 features to 4. Some of its layers are frozen, and one may be in other models."""
        layers = self.layers
        parts = [layers.Dense(4), layers.BatchNormalization(), layers.Dense(4, "tanh"), layers.Dropout(0.2)]
        parts += [self.block(depth - 1, common)] if depth else []
        parts += [common] if self.random.random() < 0.2 else []
        self.random.shuffle(parts)
        if self.flag():
            model = self.keras.Sequential(([self.keras.Input((4,))] if self.flag() else []) + parts)
        else:
            x = start = self.keras.Input((4,))
            for part in parts + parts[: self.size(0, 2)]:
                x = part(x)
            model = self.keras.Model(start, x)
        self.pick(model, *parts).trainable = self.flag()
        return model

    def nested(self):
        common = self.layers.Dense(4, "tanh")
        first, second = self.block(1, common), self.block(0, common)
        if self.random.random() < 0.3:
            model = self.keras.Sequential([self.keras.Input((4,)), first, second])
            return model, self.numbers.normal(size=(3, 4)).astype("float32")
        start = self.keras.Input((4,))
        x = first(start)
        return self.finish(start, self.merge(second(first(x)), self.pick(second, common)(x)))

    def distributed(self):
        layers = self.layers
        start = self.keras.Input((self.pick(3, 3, None) if not self.modern else 3, 5, 4))
        x = layers.TimeDistributed(self.pick(layers.Conv1D(3, 2), layers.LSTM(3, return_sequences=True)))(
            start
        )
        x = layers.TimeDistributed(self.pick(layers.Dropout(0.3), layers.SpatialDropout1D(0.3)))(x)
        inner = self.keras.Sequential([layers.MaxPooling1D(), layers.Reshape((-1, 1)), layers.Flatten()])
        x = layers.TimeDistributed(self.pick(inner, layers.GRU(3, recurrent_dropout=0.3)))(x)
        return self.finish(start, layers.GRU(3)(x))

    def operations(self):
        if self.modern:
            ops, activations = self.keras.ops, self.keras.activations
            mean, total, largest, join, clip = ops.mean, ops.sum, ops.max, ops.concatenate, ops.clip
            functions = ops
        else:
            import tensorflow as ops

            activations, functions = self.keras.activations, ops.nn
            mean, total, largest = ops.reduce_mean, ops.reduce_sum, ops.reduce_max
            join, clip = ops.concat, ops.clip_by_value
        constant = self.numbers.normal(size=(4, 6)).astype("float32")
        steps = [  # each keeps the shape (4, 6)
            lambda x: (1 - x) * 0.5 + x / 3 + constant,
            lambda x: -(x**2) / (ops.abs(x) + 1),
            lambda x: x - mean(x, axis=self.pick(1, -1, (1, 2)), keepdims=True),
            lambda x: x * ops.expand_dims(ops.tanh(total(x, axis=1)), 1) + largest(x, 2, True),
            lambda x: join([x[:, 1:], x[:, :1]], axis=1)[:, :, ::-1] + x[:, -1, None],
            lambda x: ops.transpose(ops.reshape(x, (-1, 6, 4)), (0, 2, 1)),
            lambda x: ops.matmul(functions.softmax(ops.matmul(x, ops.transpose(x, (0, 2, 1))), axis=1), x),
            lambda x: clip(x, -0.5, 1.0) + ops.maximum(x, 0.1) + ops.sqrt(ops.square(x) + 1),
            lambda x: functions.gelu(x) + functions.leaky_relu(x, 0.1) + functions.relu(x) + functions.elu(x),
            lambda x: activations.relu(x) + activations.sigmoid(x) + activations.softmax(x),
            lambda x: ops.where(x > 0.1, x, ops.exp(x)) + ops.cast(x <= 0, "float32"),
            lambda x: ops.squeeze(ops.expand_dims(x, -1), -1) + total(ops.stack([x, x * x], axis=2), axis=2),
            lambda x: join(ops.split(x, self.pick(2, 3, [2, 4]), axis=2)[::-1], axis=2),
            lambda x: ops.pad(x[:, 1:3], [[0, 0], [2, 0], [0, 0]]),
        ]
        if not self.modern:
            steps.append(lambda x: ops.reshape(x, [ops.shape(x)[0], 4, 6]))
        start = self.keras.Input((4, 6))
        x = self.layers.Dropout(0.1)(start)
        for step in self.random.sample(steps, 3):
            x = ops.tanh(step(x))
        return self.finish(start, x)

    def randomize(self, model):
        """Replaces the initial weights, many of which are 0 or 1 and would hide a mistake."""
        for weight in model.weights:
            if "float" in str(weight.dtype):
                values = self.numbers.normal(0, 0.5, tuple(weight.shape))
                weight.assign(np.float32(np.abs(values) + 0.5 if "variance" in weight.name else values))
        for layer in every_layer(model):
            if isinstance(layer, self.layers.Normalization):
                layer.finalize_state()


FAMILIES = [
    "tabular",
    "image",
    "signal",
    "sequence",
    "states",
    "attention",
    "nested",
    "distributed",
    "operations",
]


def every_layer(model):
    return list(model._flatten_layers())


def make(keras, family, seed):
    maker = Maker(keras, FAMILIES.index(family) * 100_000 + seed)
    model, inputs = getattr(maker, family)()
    maker.randomize(model)
    return model, inputs


def sample(model, x, count):
    """Runs one input with dropout on and every other layer as at inference. This changes the model."""
    for layer in every_layer(model):
        if hasattr(layer, "_could_use_gpu_kernel"):
            layer._could_use_gpu_kernel = False  # that path of Keras 2 draws a mask for each step
        if type(layer).__name__.startswith(("BatchNormalization", "Random", "GaussianNoise")):
            call = getattr(layer, "inference_call", None) or layer.call
            layer.inference_call = call
            layer.call = lambda inputs, *_, call=call, **__: call(inputs, training=False)
    return np.asarray(model(np.repeat(x[None], count, axis=0), training=True), np.float64)
