"""An image classifier that takes files of any size. Needs torchvision, onnxscript and scikit-learn."""

import mcdrop
import torch
from sklearn.datasets import load_digits
from torch import nn
from torchvision.transforms import Compose, Normalize, Resize, ToPILImage, ToTensor

digits, transform = load_digits(), Compose([Resize((12, 12)), ToTensor(), Normalize(0.3, 0.3)])
images = [ToPILImage()(torch.tensor(each / 16)) for each in digits.images]
x, y = torch.stack([transform(each) for each in images[5:]]), torch.tensor(digits.target[5:])
model = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Dropout(0.3), nn.Linear(800, 10))
optimizer = torch.optim.Adam(model.parameters(), 0.01)
for _ in range(60):
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()
mcdrop.save(model, "digits", images, preprocess=transform, task="classification")
print(mcdrop.load("digits").predict(images[:5]).to_pandas()[["class", "mutual_information"]])
