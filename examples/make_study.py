"""Write the tutorial's four synthetic tables: `python examples/make_study.py DIRECTORY`."""

import csv
import sys
from pathlib import Path
from random import Random

OPENINGS = ["Today it was", "I keep thinking about", "We talked about", "So much for", "Back to"]
ENDINGS = ["again.", "and that was that.", "with the others!", "as you would expect.", "at last."]
TOPICS = {
    "cyclist": ["the chain", "a flat tyre", "the new saddle", "that steep hill", "my helmet"],
    "runner": ["the track", "a sore knee", "the new shoes", "that last lap", "my pace"],
    "young": ["the exam", "my homework", "the party", "our lecture", "my flatmates"],
    "old": ["the garden", "my pension", "the mortgage", "our grandson", "my reading glasses"],
    "any": ["the rain", "the news", "a long day", "the weekend", "our dinner", "the train"],
}
MIN_AGE, MAX_AGE = 18, 70
POSTS_PER_AUTHOR = 20


def generate_post(sport: str, age: int, rng: Random) -> str:
    """Return a sentence whose topic depends weakly on the author's sport and age."""
    relative_age = (age - MIN_AGE) / (MAX_AGE - MIN_AGE)
    weights = {
        "cyclist": 1,
        "runner": 1,
        "young": 2 - 2 * relative_age,
        "old": 2 * relative_age,
        "any": 2,
    }
    weights[sport] = 2.5
    (topic,) = rng.choices(list(weights), list(weights.values()))
    return " ".join(rng.choice(part) for part in (OPENINGS, TOPICS[topic], ENDINGS))


def write_tables(
    posts: Path, labels: Path, forums: dict[str, float], size: int, rng: Random
) -> None:
    """Write `size` authors per forum; `forums` maps each name to its proportion of cyclists."""
    texts, people = [["author", "id", "forum", "text"]], [["author", "sport", "age"]]
    for forum, proportion in forums.items():
        for index in range(size):
            author, age = f"{forum}-{index + 1}", rng.randint(MIN_AGE, MAX_AGE)
            sport = "cyclist" if index < proportion * size else "runner"
            people.append([author, sport, str(age)])
            for _ in range(POSTS_PER_AUTHOR):
                texts.append([author, str(len(texts)), forum, generate_post(sport, age, rng)])
    for path, rows in ((posts, texts), (labels, people)):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)


def main(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    rng = Random(0)
    write_tables(directory / "posts.csv", directory / "people.csv", {"survey": 0.5}, 600, rng)
    write_tables(
        directory / "new.csv", directory / "truth.csv", {"north": 0.1, "south": 0.7}, 400, rng
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
