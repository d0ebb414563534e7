"""Small Keras models with random layers and options, for Keras 3 and Keras 2 alike."""

import inspect
import random

import keras_preprocessing
import numpy as np


class Maker:
    """Each method named in FAMILIES returns a model and a few inputs for it."""

    def __init__(self, keras, seed):
        self.keras, self.layers = keras, keras.layers
        self.modern = hasattr(keras, "ops")
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)

    text = keras_preprocessing.text
    records = keras_preprocessing.records
    feature_space = keras_preprocessing.feature_space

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
            names = [name for name in names if hasattr(self.keras.activations, name)]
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
        rates = {"dropout": self.pick(0.0, 0.3), "recurrent_dropout": self.pick(0.0, 0.3)}
        y, *states = wrap(kind(3, return_state=True, return_sequences=self.flag(), **rates))(x)
        y = layers.GlobalMaxPooling1D()(y) if len(y.shape) == 3 else y
        z = wrap(kind(3))(x, initial_state=states)
        return self.finish(start, layers.Concatenate()([y, z, *states]), inputs)

    def attention(self):
        layers = self.layers
        start, x, inputs = self.padded_sequences()
        dropout, causal = self.pick(0.0, 0.3), self.flag()
        if self.random.random() < 0.7:
            options = {"value_dim": self.pick(None, 2), "dropout": dropout, "use_bias": self.flag()}
            has_gate = "use_gate" in inspect.signature(layers.MultiHeadAttention.__init__).parameters
            if has_gate and self.random.random() < 0.2:
                options["use_gate"] = True
            layer = layers.MultiHeadAttention(self.size(1, 3), self.size(), **options)
            y = layer(x, self.dense()(x), *self.pick([], [x]), use_causal_mask=causal)
        else:
            options = {"use_scale": self.flag(), "dropout": dropout}
            luong = layers.Attention(score_mode=self.pick("dot", "concat"), **options)
            y = self.pick(luong, layers.AdditiveAttention(**options))([x, x], use_causal_mask=causal)
        y = layers.LayerNormalization()(x + y if self.flag() else layers.Add()([x, y]))
        pooling = self.pick(layers.GlobalAveragePooling1D, layers.GlobalMaxPooling1D)
        return self.finish(start, pooling()(y), inputs)

    def grouped_attention(self):
        """Keras 2 lacks the layer, and gets the multi-head attention that it generalises."""
        layers = self.layers
        start, x, inputs = self.padded_sequences()
        options = {"dropout": self.pick(0.0, 0.3), "use_bias": self.flag()}
        shared_heads, repeats = self.size(1, 2), self.size(1, 3)
        if self.modern:
            layer = layers.GroupQueryAttention(self.size(), shared_heads * repeats, shared_heads, **options)
        else:
            layer = layers.MultiHeadAttention(shared_heads, self.size(), **options)
        y = layer(x, self.dense(x.shape[-1])(x), *self.pick([], [x]), use_causal_mask=self.flag())
        y = self.pick(lambda: y, lambda: layers.Add()([x, y]))()
        return self.finish(start, layers.GlobalAveragePooling1D()(y), inputs)

    def einsum(self):
        einsum_dense = self.layers.EinsumDense
        start, x, inputs = self.padded_sequences()
        x = einsum_dense("abc,cde->abde", (None, 2, 3), self.activation(), self.pick(None, "d", "e", "de"))(x)
        x = self.layers.Dropout(self.rate())(x)
        x = einsum_dense("abcd,cde->abe", (None, 4), bias_axes=self.pick(None, "e"))(x)
        x = einsum_dense("...x,xy->...y", 3, bias_axes="y")(x)
        x = self.layers.GlobalAveragePooling1D()(x)
        return self.finish(start, einsum_dense("ab,bc->ac", 2, bias_axes="c")(x), inputs)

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
            functions, math, std, var = ops, ops, ops.std, ops.var
        else:
            import tensorflow as ops

            activations, functions = self.keras.activations, ops.nn
            mean, total, largest = ops.reduce_mean, ops.reduce_sum, ops.reduce_max
            join, clip = ops.concat, ops.clip_by_value
            math, std, var = ops.math, ops.math.reduce_std, ops.math.reduce_variance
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
            lambda x: math.log1p(x * x) + math.expm1(x) + math.sign(x) + math.ceil(x + 0.005),
            lambda x: x * std(x, axis=1, keepdims=True) + var(x, axis=(1, 2), keepdims=True),
            lambda x: ops.image.resize(x[:, :3, 1:, None], (4, 6), self.pick("bilinear", "nearest"))[
                :, :, :, 0
            ],
        ]
        if not self.modern:
            steps.append(lambda x: ops.reshape(x, [ops.shape(x)[0], 4, 6]))
            steps.append(lambda x: ops.nn.bias_add(x, constant[0]))
        else:
            steps.append(lambda x: ops.reshape(ops.moveaxis(x, -1, 1), (-1, 4, 6)))
        start = self.keras.Input((4, 6))
        x = self.layers.Dropout(0.1)(start)
        for step in self.random.sample(steps, 3):
            x = ops.tanh(step(x))
        return self.finish(start, x)

    def recurrent_dropout(self):
        """A steady input tells masks for each step, and strong rates tell masks for each gate."""
        layers, kind = self.layers, self.pick("LSTM", "GRU", "GRU", "SimpleRNN")
        rates = self.pick((0.4, 0.0), (0.0, 0.5), (0.2, 0.5))
        cell = {
            "dropout": rates[0],
            "recurrent_dropout": rates[1],
            "activation": self.pick("tanh", "softsign"),
        }
        if kind == "GRU":
            cell["reset_after"] = self.flag()
        if kind != "SimpleRNN" and not self.modern:  # Keras 3 does not save it
            cell["implementation"] = self.pick(1, 2)
        unroll = self.random.random() < 0.25
        layer = self.pick(
            lambda: getattr(layers, kind)(3, **cell, unroll=unroll),
            lambda: layers.Bidirectional(getattr(layers, kind)(3, **cell, unroll=unroll)),
            lambda: layers.RNN(getattr(layers, kind + "Cell")(3, **cell), unroll=unroll),
        )()
        start = self.keras.Input((6 if unroll else self.pick(6, None), 3))
        inputs = np.repeat(self.numbers.normal(0, 2, (2, 1, 3)), 6, axis=1)
        inputs[:, 4] = 0
        return self.finish(start, layer(layers.Masking()(start) if self.flag() else start), inputs)

    def training_argument(self):
        """No dropout follows the nested model, since Keras 3.16.0 leaks its argument to later layers."""
        layers = self.layers

        def call(layer, x):
            return layer(x, **self.pick({}, {"training": False}, {"training": True}))

        x = start = self.keras.Input((4,))
        base = self.keras.Model(start, call(layers.Dropout(0.5), layers.Dense(4)(x)))
        if self.flag():
            base = self.keras.Sequential([self.keras.Input((4,)), base])
        x = start = self.keras.Input((4,))
        x = call(base, layers.Dropout(0.1)(x))
        return self.keras.Model(start, layers.Dense(3)(x)), self.numbers.normal(size=(2, 4))

    def dicts(self):
        layers, names = self.layers, self.random.sample(["mu", "logvar", "z", "a"], 3)
        starts = [self.keras.Input((4,), name=name) for name in names]
        ends = [layers.Dense(4, "tanh")(x) for x in (layers.Concatenate()(starts), *starts[:2])]

        def arrange(tensors, keys):
            return self.pick(tensors, dict(zip(keys, tensors, strict=True)))

        inner = self.keras.Model(arrange(starts, names), arrange(ends, self.random.sample(names, 3)))
        start = self.keras.Input((4,))
        results = inner(arrange([layers.Dense(4)(start) for _ in names], self.random.sample(names, 3)))
        results = [results[name] for name in names] if isinstance(results, dict) else results
        return self.finish(start, layers.Concatenate()(results))

    def masks(self):
        """Steps that keep, drop or replace a mask, before a layer that heeds it."""
        layers, ops = self.layers, self.functions()
        start = self.keras.Input((6,), dtype=self.pick("float32", "int32"))
        x = layers.Embedding(9, 4, mask_zero=True)(start)

        def nested(x):
            first, second = self.keras.Input((6, 4)), self.keras.Input((6, 4))
            inner = self.keras.Model([first, second], layers.Dense(4)(layers.Add()([first, second])))
            return inner([x, layers.Dense(4)(x)])

        def own_mask():
            return ops.greater(start, 3)

        steps = [
            nested,
            lambda x: self.keras.Sequential([self.keras.Input((6, 4)), layers.Dense(4)])(x),
            lambda x: ops.cast(x, "float32"),
            lambda x: ops.cast(ops.cast(x, "float64"), "float32"),
            lambda x: x * 2.0,
            lambda x: layers.Dense(4)(
                self.merge(x, layers.Embedding(9, 4, mask_zero=self.flag())(8 - start))
            ),
            lambda x: layers.Attention()([x, x]),
            lambda x: layers.MultiHeadAttention(1, 2)(query=x, value=x),
            lambda x: layers.GRU(4, return_sequences=True)(x, mask=own_mask()),
            lambda x: layers.Softmax(1)(x, mask=ops.expand_dims(ops.cast(own_mask(), "float32"), -1)) * 1.0,
            lambda x: layers.TimeDistributed(layers.Dense(4))(x),
            lambda x: self.pick(layers.Identity(), layers.Reshape((6, 4)), layers.Cropping1D(0))(x),
            lambda x: self.pick(layers.Rescaling(2.0), layers.GroupNormalization(1), layers.Masking())(x),
            self.pointwise,
        ]
        for step in self.random.sample(steps, 2):
            x = step(x)
        x = self.pick(
            layers.GlobalAveragePooling1D(),
            layers.SimpleRNN(3),
            lambda x: layers.GlobalAveragePooling1D()(x, own_mask()),
        )(x)
        return self.finish(start, x, np.array([[5, 2, 8, 4, 0, 0], [0, 0, 1, 7, 6, 8], [4, 0, 3, 5, 0, 1]]))

    def integers(self):
        """Integer arithmetic that stays within its type."""
        layers, ops = self.layers, self.functions()
        dtype = self.pick("uint8", "int32", "int64", "float64")
        start = self.keras.Input((4,), dtype=dtype)

        def nested(x):
            inner = self.keras.Input((4,), dtype="int32")
            return self.keras.Model(inner, inner + 1)(ops.cast(x, "float32") * 0.7)

        steps = [
            nested,
            lambda x: x * 2 + 1,
            lambda x: x / 4,
            lambda x: ops.cast(x, "int32") ** 2,
            lambda x: ops.cast(ops.cast(x, "int32") * 77 - 300, self.pick("uint8", "int8", "int16", "bool")),
            lambda x: ops.cast(ops.cast(x, "float32") * -0.7, "int32"),
            lambda x: layers.Add()([x, layers.Identity()(x)]),
            lambda x: x * 0.5 - 128.0 if self.modern else x,
            lambda x: x - 128.0 if self.modern else x,
            lambda x: ops.cast(ops.cast(x, "float32") * 33.3, "float16"),
            lambda x: (ops.mean if self.modern else ops.reduce_mean)(ops.stack([x, x * 2], 1), axis=1),
        ]
        x = ops.cast(self.pick(*steps)(start), "float32")
        return self.finish(start, x, self.numbers.integers(0, 50, (3, 4)))

    def ports(self):
        """Several inputs of different types and lengths, and several outputs, in lists or dicts."""
        layers, names = self.layers, self.random.sample(["ids", "history", "age", "Zone"], 3)
        starts = [
            self.keras.Input((self.pick(5, None),), dtype=self.pick("int32", "int64"), name=names[0]),
            self.keras.Input((self.pick(4, None), 2), name=names[1]),
            self.keras.Input(
                self.pick((1,), (3,)), dtype=self.pick("float32", "bool", "uint8"), name=names[2]
            ),
        ]
        inputs = [
            self.numbers.integers(0, 9, (3, 5)),
            self.numbers.normal(size=(3, 4, 2)),
            self.numbers.integers(0, 2, (3, starts[2].shape[1])),
        ]
        steps, *states = layers.LSTM(3, return_sequences=True, return_state=True, dropout=0.2)(starts[1])
        words = layers.LSTM(3)(layers.Embedding(9, 2)(starts[0]), initial_state=states)
        x = layers.Concatenate()([words, self.functions().cast(starts[2], "float32")])
        ends = {
            "mean": layers.Dense(2, name="mean")(self.dropout(x)),
            "each_step": layers.Dense(2, name="each_step")(steps),
            "plain": layers.Dense(1, name="plain")(self.functions().cast(starts[2], "float32")),
        }
        ends = dict(self.random.sample(list(ends.items()), self.size(2, 3)))
        model = self.keras.Model(
            self.pick(starts, dict(zip(names, starts, strict=True))), self.pick(ends, list(ends.values()))
        )
        return model, dict(zip(names, inputs, strict=True))

    def tagger(self):
        layers = self.layers
        start, x, inputs = self.padded_sequences()
        x = layers.Dropout(0.2)(self.recurrent_layer(sequences=True)(x))
        head = layers.Dense(3, self.pick("softmax", None))
        return self.keras.Model(start, self.pick(head, layers.TimeDistributed(head))(x)), inputs

    def functions(self):
        if self.modern:
            return self.keras.ops
        import tensorflow

        return tensorflow

    def randomize(self, model):
        """Replaces the initial weights, many of which are 0 or 1 and would hide a mistake."""
        for weight in model.weights:
            # Keras 2 lists vocabularies, which have no name, summaries of bins, and tf-idf as weights.
            is_adapted = getattr(weight, "name", "Variable").startswith(("summary", "Variable"))
            if not is_adapted and "float" in str(weight.dtype):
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
    "recurrent_dropout",
    "training_argument",
    "dicts",
    "masks",
    "integers",
    "ports",
    "tagger",
    "text",
    "records",
    "feature_space",
    "grouped_attention",
    "einsum",
]


def every_layer(model):
    return list(model._flatten_layers())


def make(keras, family, seed):
    maker = Maker(keras, FAMILIES.index(family) * 100_000 + seed)
    model, inputs = getattr(maker, family)()
    maker.randomize(model)
    return model, inputs
