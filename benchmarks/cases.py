"""The benchmark cases. To add a case, add an entry to `CASES`.

In a command, `<NAME` is a file that `inputs.GENERATORS` declares, `@NAME` a file in the program's
output directory, and `./NAME` a file of the repository. `{run}` is the program's entry in PROGRAMS.
"""

from dataclasses import dataclass

LOOKALIKE = "lookalike"
# The Python arguments that start each program.
PROGRAMS = {
    LOOKALIKE: "-m lookalike",
    "fasttext": "-m benchmarks.peers.fast_text",
    "recipe": "-m benchmarks.peers.recipe",
}


@dataclass(frozen=True)
class Case:
    """One task, run by lookalike and by its peers.

    Attributes:
        command: The timed command. Its first input gives the size for MB/s.
        lookalike_command: Replaces `command` for lookalike.
        peers: The other programs that run the task.
        dependency: A case whose output the command reads. It runs first, unless it is cached.
        predict_command: An untimed command that writes `@profiles.csv`, scored against `truth`.
        home: The value of `LOOKALIKE_HOME`.
        repeat_count: The number of runs, whose median time is reported.
        is_probe: Whether the command measures itself, and prints the result.
    """

    command: str
    lookalike_command: str | None = None
    peers: tuple[str, ...] = ("fasttext", "recipe")
    dependency: str | None = None
    predict_command: str | None = None
    truth: str | None = None
    home: str | None = None
    repeat_count: int = 1
    is_probe: bool = False

    def get_command(self, program: str) -> str:
        """Return the command template for one of PROGRAMS."""
        return (program == LOOKALIKE and self.lookalike_command) or self.command


def format_train(posts: str, options: str = "--target gender") -> str:
    """Return the command that trains `@POSTS.model` on `<POSTS.csv` and its labels."""
    return f"{{run}} train <{posts}.csv --labels <{posts}-labels.csv {options} -o @{posts}.model"


def format_predict(posts: str, model: str | None = "pan17") -> str:
    """Return the command that writes `@profiles.csv`. model=None selects the ready models."""
    return f"{{run}} predict {posts} {f'-m @{model}.model' if model else ''} -o @profiles.csv"


PROBE = "-m benchmarks.probes"
GENDER_AND_AGE = "--target gender --target age"
EXAMPLE = "./examples/posts.csv"

CASES = {
    "help": Case("{run} --help", peers=(), repeat_count=5),
    "train-pan17": Case(format_train("pan17"), repeat_count=3),
    "train-pan15": Case(
        "{run} train <pan15.csv --labels <pan15-labels.csv --target gender -o @small.model",
        repeat_count=3,
    ),
    "train-500-classes": Case(format_train("500-classes", "--target group"), peers=()),
    "train-blogs": Case(
        format_train("blogs"),
        lookalike_command=format_train("blogs", GENDER_AND_AGE),
        peers=("fasttext",),
    ),
    # The ready model was trained on the holdout authors, so the prior excludes their corpus.
    "held-back-pan17": Case(
        format_train("pan17-train"),
        lookalike_command=format_train("pan17-train", "--target gender --set prior=-pan17"),
        predict_command=format_predict("<pan17-test.csv", "pan17-train"),
        truth="<pan17-test-labels.csv",
    ),
    "held-back-blogs": Case(
        format_train("blogs-train"),
        lookalike_command=format_train("blogs-train", f"{GENDER_AND_AGE} --set prior=-blogs"),
        peers=("fasttext",),
        predict_command=format_predict("<blogs-test.csv", "blogs-train"),
        truth="<blogs-test-labels.csv",
    ),
    "evaluate-pan17": Case(
        "{run} evaluate <pan17.csv --labels <pan17-labels.csv --target gender", peers=()
    ),
    "explain-example": Case(
        f"{{run}} explain {EXAMPLE} --report @why.html", peers=(), repeat_count=5
    ),
    "explain-30mb": Case(
        "{run} explain <30mb.csv -m @pan17.model --json", peers=(), dependency="train-pan17"
    ),
    "predict-example": Case(
        format_predict(EXAMPLE),
        lookalike_command=format_predict(EXAMPLE, model=None),
        dependency="train-pan17",
        repeat_count=5,
    ),
    "first-run": Case(
        format_predict(EXAMPLE),
        lookalike_command=f"-m benchmarks.empty_cache predict {EXAMPLE} -o @profiles.csv",
        dependency="train-pan17",
        repeat_count=5,
    ),
    "predict-30mb": Case(format_predict("<30mb.csv"), dependency="train-pan17", repeat_count=5),
    "predict-300mb": Case(format_predict("<300mb.csv"), dependency="train-pan17"),
    "predict-3gb": Case(format_predict("<3gb.csv"), peers=(), dependency="train-pan17"),
    "ready-3gb": Case(format_predict("<3gb.csv", model=None), peers=()),
    "ready-1m-authors": Case(format_predict("<1m-authors.csv", model=None), peers=()),
    "call-one-author": Case(
        f"{PROBE} peer-call <one-author.csv @pan17.model",
        lookalike_command=f"{PROBE} call <one-author.csv @pan17.model",
        peers=("fasttext",),
        dependency="train-pan17",
        is_probe=True,
    ),
    "cluster-worker": Case(
        f"{PROBE} worker <300mb.csv @pan17.model", peers=(), dependency="train-pan17", is_probe=True
    ),
    "installation": Case(f"{PROBE} installation", peers=(), is_probe=True),
    "predict-one-author": Case(
        format_predict("<one-author.csv"),
        peers=("fasttext",),
        dependency="train-pan17",
        repeat_count=5,
    ),
    "train-100k-authors": Case(
        "{run} train <100k-authors.csv --target gender -o @100k.model", peers=()
    ),
    "score-pan17": Case("{run} score <pan17-labels.csv <pan17-labels.csv", peers=()),
    "inspect-300mb": Case("{run} inspect <300mb.csv", peers=()),
    "features-300mb": Case("{run} features <300mb.csv --terms 0 -o @features.parquet", peers=()),
    "audience-300mb": Case(
        format_predict("<300mb.csv"),
        lookalike_command="{run} audience <300mb.csv -m @pan17.model --json",
        peers=("fasttext",),
        dependency="train-pan17",
    ),
    # All 46 English features of the 2015 paper. The peer only predicts, as a reference.
    "features-blogs": Case(
        format_predict("<blogs.csv"),
        lookalike_command=(
            "{run} features <blogs.csv --method przybyla2015 --terms 0 --lang en -o @features.csv"
        ),
        peers=("fasttext",),
        dependency="train-pan17",
        home="<lexicon-home",
    ),
    # lookalike learns all seven targets of the corpus; the peer learns only gender.
    "train-przybyla": Case(
        format_train("pan15"),
        lookalike_command=format_train("pan15", "--method przybyla2015"),
        peers=("fasttext",),
        home="<lexicon-home",
    ),
    "predict-przybyla": Case(
        format_predict("<30mb.csv", "pan15"),
        peers=("fasttext",),
        dependency="train-przybyla",
        home="<lexicon-home",
    ),
    # lookalike learns gender and age group; the peer learns only gender.
    "train-pimas": Case(
        format_train("pan16"),
        lookalike_command=format_train("pan16", "--method pimas2016"),
        peers=("fasttext",),
        home="<lexicon-home",
    ),
    "predict-pimas": Case(
        format_predict("<30mb.csv", "pan16"),
        peers=("fasttext",),
        dependency="train-pimas",
        home="<lexicon-home",
    ),
    # The CPU time and the peak memory are the client's, without the workers'.
    "cluster-300mb": Case(
        format_predict("<300mb.csv"),
        lookalike_command=f"{format_predict('<300mb.csv')} --cluster local",
        peers=("fasttext",),
        dependency="train-pan17",
    ),
    "ready-300mb": Case(
        format_predict("<300mb.csv"),
        lookalike_command=format_predict("<300mb.csv", model=None),
        peers=("fasttext",),
        dependency="train-pan17",
    ),
}
