"""Fit FasterRisk to one sample. It runs in FasterRisk's own environment, without featpick."""

import json
import sys
import time

import numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer

sample, conditions, features = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
grouped = {"group_sparsity": features, "featureIndex_to_groupIndex": sample["groups"]}
start = time.process_time()
optimizer = RiskScoreOptimizer(
    X=sample["train"].astype(float),
    y=2.0 * sample["y"] - 1,
    k=conditions,
    **(grouped if conditions > features else {}),
)
optimizer.optimize()
_, _, points = optimizer.get_models(model_index=0)
seconds = time.process_time() - start
print(json.dumps({"seconds": seconds, "totals": (sample["test"] @ points).tolist()}))
