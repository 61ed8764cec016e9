"""Remove the noise from generated images with the plugin `graph`, and draw the result."""

import numpy as np

import svmstruct

HEIGHT, WIDTH = 16, 24


def image(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two discs: each pixel's noisy brightness, and whether it lies in one."""
    rows, columns = np.indices((HEIGHT, WIDTH))
    is_inside = np.zeros((HEIGHT, WIDTH), bool)
    for row, column, radius in random.uniform([3, 3, 3], [HEIGHT - 3, WIDTH - 3, 6], (2, 3)):
        is_inside |= np.hypot(rows - row, columns - column) < radius
    brightness = np.where(is_inside, 1.0, -1.0) + random.normal(0, 1.2, is_inside.shape)
    return brightness[:, :, None], is_inside.astype(int)


def draw(pictures: dict[str, np.ndarray]) -> None:
    print(*(title.ljust(WIDTH) for title in pictures), sep="   ")
    for rows in zip(*pictures.values(), strict=True):
        print(*("".join(".#"[int(pixel)] for pixel in row) for row in rows), sep="   ")


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    training, test = ([image(generator) for _ in range(20)] for _ in range(2))
    model = svmstruct.learn(training, "graph", bias=True)
    x, y = test[0]
    draw({"noisy": x[:, :, 0] > 0, "denoised": model.predict_one(x), "true": y})
    alone = np.mean([(x[:, :, 0] > 0) == y for x, y in test])
    print(f"pixels right: {alone:.1%} one by one, {model.evaluate(test).metrics['accuracy']:.1%} with their neighbours")
