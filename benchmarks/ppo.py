"""Train sb3-contrib's MaskablePPO with the code of docs/learning.md, and measure what it learned.

    python -m benchmarks.ppo

It needs `pip install sb3-contrib`, which brings PyTorch.
"""

import re
import time
from pathlib import Path
from statistics import fmean, stdev

import torch

PAGE = Path(__file__).parents[1] / "docs" / "learning.md"
HANDS = 200


def describe(table, model) -> str:
    rewards = []
    for seed in range(HANDS):
        (observation, _), ended = table.reset(seed=seed), False
        while not ended:
            action, _ = model.predict(observation, action_masks=table.action_masks())
            observation, reward, ended, _, _ = table.step(action)
        rewards.append(reward)
    return f"{fmean(rewards):+.1f} ± {1.96 * stdev(rewards) / HANDS**0.5:.1f} points a hand"


def main() -> None:
    torch.set_num_threads(1)
    blocks = re.findall(r"(?s)```python\n(.*?)```", PAGE.read_text("utf-8"))
    began, names = time.process_time(), {}
    exec(next(code for code in blocks if "MaskablePPO" in code), names)
    table, model = names["table"], names["model"]
    print(f"{model.num_timesteps:,} steps took {time.process_time() - began:.0f} s of CPU time.")
    print("Untrained:", describe(table, type(model)("MlpPolicy", table)))
    print("Trained:", describe(table, model))


if __name__ == "__main__":
    main()
