"""A table with a category, answered in the target's own units. Needs keras, pandas and scikit-learn."""

import keras
import mcdrop
from sklearn import compose, datasets, preprocessing

rows, y = datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)
rows["sex"] = rows["sex"].map({1: "a", 2: "b"})
one_hot, scaler = preprocessing.OneHotEncoder(), preprocessing.StandardScaler()
columns = compose.make_column_transformer((one_hot, ["sex"]), remainder=preprocessing.RobustScaler())
model = keras.Sequential([keras.layers.Dense(64, "relu"), keras.layers.Dropout(0.2), keras.layers.Dense(1)])
model.compile("adam", "mse")
model.fit(columns.fit_transform(rows[5:]), scaler.fit_transform(y[5:].to_frame()), epochs=30, verbose=0)

mcdrop.save(model, "diabetes", rows, preprocess=columns, target=scaler)
print(mcdrop.load("diabetes").predict(rows[:5]).to_pandas()[["mean", "std"]])
