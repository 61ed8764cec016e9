"""Write the synthetic SVMlight files in examples/data: noisy readings of a made-up weather station."""

from pathlib import Path

import numpy as np

WEATHER = ["sun", "cloud", "rain", "snow"]
# Pressure, humidity, warmth and wind, and a constant that stands in for a bias.
READINGS = np.array([[1, -1, 1, -0.5, 1], [0, 0, 0.3, 0, 1], [-1, 1, 0.2, 0.8, 1], [-0.5, 0.6, -1.3, 0.3, 1]])
NEXT_DAY = np.array([[0.8, 0.2, 0, 0], [0.15, 0.6, 0.15, 0.1], [0, 0.25, 0.75, 0], [0, 0.2, 0, 0.8]])


def write(path: Path, weeks: int, random: np.random.Generator) -> None:
    lines = ["# Synthetic data, written by examples/generate_vectors.py."]
    for week in range(1, weeks + 1):
        today = random.integers(len(WEATHER))
        for _ in range(7):
            reading = READINGS[today] + random.normal(0, 0.6, 5) * [1, 1, 1, 1, 0]
            features = " ".join(f"{number}:{value:.2f}" for number, value in enumerate(reading, 1))
            lines.append(f"{WEATHER[today]} qid:{week} {features}")
            today = random.choice(len(WEATHER), p=NEXT_DAY[today])
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    write(Path(__file__).parent / "data/weather.train.dat", 60, generator)
    write(Path(__file__).parent / "data/weather.test.dat", 20, generator)
