"""The PAN 2017 winner's method in scikit-learn: word and character n-grams, and a linear SVM."""

import joblib
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.peers.command import run_command


def train_model(texts: pl.Series, labels: pl.Series, path: str) -> None:
    """Train a pipeline on one text per author, and save it at path."""
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char", ngram_range=(3, 5), min_df=2, sublinear_tf=True)
    model = make_pipeline(make_union(words, characters), LinearSVC(random_state=0))
    joblib.dump(model.fit(texts.to_list(), labels.to_list()), path)


def predict_labels(texts: pl.Series, path: str) -> list[str]:
    """Return each text's label under the pipeline at path."""
    return joblib.load(path).predict(texts.to_list()).tolist()


if __name__ == "__main__":
    run_command(train_model, predict_labels)
