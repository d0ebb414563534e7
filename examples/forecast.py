"""The next hour's load from the last 24, sent and answered in megawatts. Needs keras and scikit-learn."""

import keras
import mcdrop
import numpy as np
from sklearn.preprocessing import MinMaxScaler

load = 500 + 100 * np.sin(np.arange(1000) * 2 * np.pi / 24) + np.random.default_rng(0).normal(0, 5, 1000)
scaler = MinMaxScaler().fit(load[:, None])
windows = np.lib.stride_tricks.sliding_window_view(scaler.transform(load[:, None])[:, 0], 25)[..., None]
model = keras.Sequential([keras.layers.LSTM(32), keras.layers.Dropout(0.1), keras.layers.Dense(1)])
model.compile("adam", "mse")
model.fit(windows[:, :24], windows[:, 24], epochs=15, verbose=0)

mcdrop.save(model, "forecast", [load[:24], load[30:54]], preprocess=scaler, target=scaler)
print(mcdrop.load("forecast").predict([load[-24:]]).to_pandas()[["mean", "std"]])
