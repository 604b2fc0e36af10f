"""WordNet 3.0, and the two lexicons over its synsets: SentiWordNet and WordNet Domains."""

import polars as pl

from lookalike.core.errors import LookalikeError
from lookalike.core.formatting import format_truncated_list
from lookalike.features.lexicons.catalog import CATALOG
from lookalike.features.lexicons.files import (
    LexiconFile,
    LexiconSource,
    LexiconTables,
    parse_number_column,
)

# Excludes phrases (`ice_cream`), and abbreviations that could be the end of a sentence (`no.`).
SINGLE_WORD_PATTERN = r"^[a-z0-9]+(?:['-][a-z0-9]+)*$"
_POS_CODES = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
_FIELDS = pl.col("line").str.extract_all(r"\S+").list
# The sense key excludes the original WordNet Domains file, whose offsets are those of WordNet 2.0.
_DOMAIN_ROW_PATTERN = r"^(?<offset>[0-9]{8})-(?<pos>[nvars])\s+\S+#\S+\s+(?<domain>\S.*)"
_MAX_DOMAIN_COUNT = 1000


def parse_wordnet(source: LexiconSource) -> LexiconTables:
    """Return `senses` (term, pos, offset; most frequent first), `irregular` (form, term, pos)."""
    senses, irregular = [], []
    for name, code in _POS_CODES.items():
        senses.append(_read_senses(source.require_file(f"index.{name}"), code))
        file = source.require_file(f"{name}.exc")
        forms = file.read_lines().to_frame().select(form=_FIELDS.first(), term=_FIELDS.slice(1))
        forms = forms.explode("term", empty_as_null=True).drop_nulls()
        irregular.append(file.require_rows(forms, "form base").with_columns(pos=pl.lit(code)))
    return {"senses": pl.concat(senses), "irregular": pl.concat(irregular)}


def parse_sentiwordnet(source: LexiconSource) -> LexiconTables:
    """Return `first_senses`: term, pos, positive and negative score of the most frequent sense."""
    file, scores = source.require_main_file("sentiwordnet*.txt"), ("positive", "negative")
    terms = pl.col("term").str.to_lowercase().str.extract_all(r"\S+#1\b")
    senses = (
        file.read_fields("pos", "offset", *scores, "term")
        .select(terms, pl.col("pos").replace("s", "a"), *map(parse_number_column, scores))
        .explode("term", empty_as_null=True)
        .drop_nulls()
        .filter(pl.col("pos").is_in(list("anrv")))
        .filter(pl.all_horizontal(pl.col(scores).is_between(0, 1)))
        .with_columns(pl.col("term").str.strip_suffix("#1"))
        .unique(["term", "pos"], keep="first", maintain_order=True)
    )
    file.require_rows(senses, "part of speech, offset, positive, negative, word#1")
    return {"first_senses": senses}


def parse_wordnet_domains(source: LexiconSource) -> LexiconTables:
    """Return `synsets` (pos, offset, domain) and `hierarchy` (domain, parent; parents first)."""
    if not source.find_file("wordnet-domains-3.2-*") and source.find_file("wn-domains-*"):
        raise LookalikeError(
            f"{source.location} is FBK's distribution, with the synset offsets of WordNet 2.0."
            f" Get the version for WordNet 3.0 from {CATALOG['wordnet-domains'].source}."
        )
    file = source.require_file("wordnet-domains-3.2-wordnet-3.0.txt")
    hierarchy_file = source.require_file("WND_hierarchy.txt")
    rows = file.read_lines().str.extract_groups(_DOMAIN_ROW_PATTERN).struct.unnest().drop_nulls()
    domains = pl.col("domain").str.to_lowercase().str.extract_all(r"\S+")
    rows = rows.select(pl.col("pos").replace("s", "a"), pl.col("offset").cast(pl.Int32), domains)
    synsets = rows.explode("domain", empty_as_null=True).unique(maintain_order=True)
    file.require_rows(synsets, "offset-pos word#pos#sense domain")
    hierarchy = _read_hierarchy(hierarchy_file)
    if unknown := sorted(set(synsets["domain"].unique()) - set(hierarchy["domain"])):
        raise LookalikeError(
            f"{hierarchy_file.location} lacks domains that {file.location} uses"
            f" ({format_truncated_list(unknown)}). Get both again."
        )
    return {"synsets": synsets, "hierarchy": hierarchy}


def _read_senses(file: LexiconFile, pos: str) -> pl.DataFrame:
    """Return term, pos and synset offset for each sense in a WordNet index file."""
    lines = file.read_lines()
    for version in lines.str.extract(r"^  .*WordNet (\S+) Copyright").drop_nulls():
        if version != "3.0":
            raise LookalikeError(
                f"{file.location} is from WordNet {version}, whose synset offsets differ from those"
                " of the domains. Get WordNet 3.0."
            )
    offsets = _FIELDS.slice(3).list.filter(pl.element().str.contains("^[0-9]{8}$"))
    entries = lines.filter(lines.str.contains(rf"^\S+ {pos} [0-9]+ ")).to_frame()
    senses = entries.select(term=_FIELDS.first(), pos=pl.lit(pos), offset=offsets)
    senses = senses.explode("offset", empty_as_null=True).drop_nulls().cast({"offset": pl.Int32})
    return file.require_rows(senses, f"word {pos} count ... offsets")


def _read_hierarchy(file: LexiconFile) -> pl.DataFrame:
    """Return domain and parent for each line of a tab-indented tree."""
    parents: dict[str, str | None] = {}
    ancestors: list[str] = []
    for number, line in enumerate(file.read_lines(), 1):
        if not (domain := line.strip().lower()):
            continue
        depth = len(line) - len(line.lstrip("\t"))
        if depth > len(ancestors) or domain in parents or len(parents) == _MAX_DOMAIN_COUNT:
            raise LookalikeError(
                f"{file.location}, line {number}: expected up to {_MAX_DOMAIN_COUNT:,} distinct"
                " domains, each at most one tab deeper than the last. Is this the right file?"
            )
        parents[domain] = ancestors[depth - 1] if depth else None
        ancestors[depth:] = [domain]
    schema = {"domain": pl.String, "parent": pl.String}
    rows = pl.DataFrame(list(parents.items()), schema, orient="row")
    return file.require_rows(rows, "tabs, domain")
