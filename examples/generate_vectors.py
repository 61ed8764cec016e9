"""Write the synthetic files of vectors: a made-up weather station, searches, two rings, and small networks."""

import json
from pathlib import Path

import numpy as np

NOTICE = "# Synthetic data, written by examples/generate_vectors.py."
WEATHER = ["sun", "cloud", "rain", "snow"]
# Pressure, humidity, warmth and wind, and a constant that stands in for a bias.
READINGS = np.array([[1, -1, 1, -0.5, 1], [0, 0, 0.3, 0, 1], [-1, 1, 0.2, 0.8, 1], [-0.5, 0.6, -1.3, 0.3, 1]])
NEXT_DAY = np.array([[0.8, 0.2, 0, 0], [0.15, 0.6, 0.15, 0.1], [0, 0.25, 0.75, 0], [0, 0.2, 0, 0.8]])


def write_weather(path: Path, weeks: int, random: np.random.Generator) -> None:
    lines = [NOTICE]
    for week in range(1, weeks + 1):
        today = random.integers(len(WEATHER))
        for _ in range(7):
            reading = READINGS[today] + random.normal(0, 0.6, 5) * [1, 1, 1, 1, 0]
            features = " ".join(f"{number}:{value:.2f}" for number, value in enumerate(reading, 1))
            lines.append(f"{WEATHER[today]} qid:{week} {features}")
            today = random.choice(len(WEATHER), p=NEXT_DAY[today])
    path.write_text("\n".join(lines) + "\n")


def write_searches(path: Path, queries: int, random: np.random.Generator) -> None:
    """The better a document's grade, the more it matches in its title and its text. Its length says nothing."""
    lines = [NOTICE]
    for query in range(1, queries + 1):
        for document, grade in enumerate(random.choice(3, 8, p=[0.5, 0.3, 0.2]), 1):
            title, text, length = random.normal([grade, grade / 2, 0], 0.8)
            lines.append(f"{grade} qid:{query} 1:{title:.2f} 2:{text:.2f} 3:{length:.2f} # d{query}-{document}")
    path.write_text("\n".join(lines) + "\n")


def write_rings(path: Path, points: int, random: np.random.Generator) -> None:
    """One ring of points inside another, which no line separates."""
    lines = [NOTICE]
    for label, radius in [("inner", 1), ("outer", 3)] * (points // 2):
        angle = random.uniform(0, 2 * np.pi)
        x, y = random.normal(radius, 0.3) * np.array([np.cos(angle), np.sin(angle)])
        lines.append(f"{label} 1:{x:.2f} 2:{y:.2f}")
    path.write_text("\n".join(lines) + "\n")


def write_networks(path: Path, graphs: int, random: np.random.Generator) -> None:
    """Members of two clubs, who mostly know those of their own club."""
    with path.open("w") as file:
        for _ in range(graphs):
            clubs = random.integers(2, size=10)
            chances = np.where(clubs[:, None] == clubs, 0.5, 0.04)
            edges = np.argwhere(np.triu(random.random((10, 10)) < chances, 1))
            nodes = (np.eye(2)[clubs] + random.normal(0, 0.7, (10, 2))).round(2)
            labels = [["chess", "choir"][club] for club in clubs]
            print(json.dumps({"nodes": nodes.tolist(), "edges": edges.tolist(), "labels": labels}), file=file)


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    for write, name, size in [
        (write_weather, "data/weather.{}.dat", 20),
        (write_searches, "data/searches.{}.dat", 10),
        (write_rings, "plugins/data/rings.{}.dat", 60),
        (write_networks, "data/clubs.{}.jsonl", 10),
    ]:
        write(Path(__file__).parent / name.format("train"), 3 * size, generator)
        write(Path(__file__).parent / name.format("test"), size, generator)
